#include "data/quantiles.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>
#include <vector>

namespace nostra {
namespace {

// Sums of fractional weights carry rounding error, so ranks this close are equal.
constexpr double kSameRank = 1e-7;

// The weight up to and including each value.
std::vector<double> running_weights(std::span<const double> values,
                                    std::span<const double> weights) {
  if (values.empty() || values.size() != weights.size())
    throw std::invalid_argument("quantiles need values, each with a weight");
  std::vector<double> ends(weights.size());
  std::partial_sum(weights.begin(), weights.end(), ends.begin());
  return ends;
}

}  // namespace

void quantiles(std::span<const double> values, std::span<const double> weights,
               std::span<const double> probabilities, double* out) {
  const std::vector<double> ends = running_weights(values, weights);
  const auto at_rank = [&](double rank) {
    return values[std::upper_bound(ends.begin(), ends.end() - 1, rank + 2 * kSameRank) -
                  ends.begin()];
  };
  for (const double probability : probabilities) {
    const double rank = std::max(ends.back() - 1, 0.0) * probability;
    const double whole = std::floor(rank + kSameRank), fraction = rank - whole;
    const double lower = at_rank(whole);
    *out++ = fraction > kSameRank ? lower + (at_rank(whole + 1) - lower) * fraction : lower;
  }
}

void even_ranks(std::span<const double> values, std::span<const double> weights, Index count,
                double* out) {
  const std::vector<double> ends = running_weights(values, weights);
  for (Index k = 0; k + 1 < count; ++k) {
    const double rank = k * (1.0 / (count - 1)) * ends.back();
    out[k] = values[std::lower_bound(ends.begin(), ends.end() - 1, rank) - ends.begin()];
  }
  if (count > 0) out[count - 1] = values.back();
}

}  // namespace nostra
