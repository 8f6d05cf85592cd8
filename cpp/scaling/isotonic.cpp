#include "scaling/isotonic.hpp"

#include <algorithm>

namespace nostra {

double IsotonicRegression::pool(const double* sums, const double* weights, Index size,
                                int direction) {
  size_ = size;
  direction_ = direction;
  blocks_.clear();
  const double sign = direction;
  // Means are compared by cross-multiplying, to keep division out of the loop.
  const auto not_below = [](const Block& a, const Block& b) {
    return a.sum * b.weight >= b.sum * a.weight;
  };
  // Invariant: the means of blocks_, followed by that of `open`, rise strictly.
  Block open{0, 0, 0};
  for (Index i = 0; i < size; ++i) {
    const Block next{sign * sums[i], weights ? weights[i] : 1.0, i};
    if (next.weight == 0) continue;
    if (!not_below(open, next)) {
      blocks_.push_back(open);
      open = next;
      continue;
    }
    open.sum += next.sum;
    open.weight += next.weight;
    for (; !blocks_.empty() && not_below(blocks_.back(), open); blocks_.pop_back()) {
      const Block& last = blocks_.back();
      open = {last.sum + open.sum, last.weight + open.weight, last.begin};
    }
  }
  if (open.weight > 0) blocks_.push_back(open);
  double gain = 0;
  for (const Block& block : blocks_) gain += block.sum * block.sum / block.weight;
  return gain;
}

void IsotonicRegression::write(double* fit) const {
  if (blocks_.empty()) std::fill_n(fit, size_, 0.0);
  Index end = size_;
  for (auto block = blocks_.rbegin(); block != blocks_.rend(); end = block++->begin) {
    std::fill(fit + block->begin, fit + end, direction_ * block->sum / block->weight);
  }
}

}  // namespace nostra
