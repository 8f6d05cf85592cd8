#include "design/design.hpp"

#include <bit>
#include <numeric>
#include <unordered_set>

namespace nostra {

Layout::Layout(std::vector<Basis> bases) : bases_(std::move(bases)), offsets_{0} {
  for (const Basis& basis : bases_) {
    if (basis.size() == 0) throw std::invalid_argument("a basis must have a function");
    offsets_.push_back(offsets_.back() + basis.size());
  }
}

Rows::Rows(Index total, const double* weights) : count_(total), total_weight_(total) {
  if (!weights) return;
  total_weight_ = 0;
  for (Index i = 0; i < total; ++i) {
    if (!(weights[i] > 0)) continue;
    index_.push_back(i);
    weights_.push_back(weights[i]);
    total_weight_ += weights[i];
  }
  count_ = std::ssize(index_);
  if (count_ == total) index_.clear();
  if (std::all_of(weights_.begin(), weights_.end(), [](double w) { return w == 1; }))
    weights_.clear();
}

Rows Rows::part(Index begin, std::span<const double> weights) const {
  Rows part(std::ssize(weights), nullptr);
  part.weights_.assign(weights.begin(), weights.end());
  part.total_weight_ = std::reduce(weights.begin(), weights.end());
  if (index()) {
    part.index_.assign(index() + begin, index() + begin + part.count_);
  } else if (begin > 0) {
    part.index_.resize(part.count_);
    std::iota(part.index_.begin(), part.index_.end(), begin);
  }
  return part;
}

Layout Layout::restricted(std::span<const Column> columns, const double* weights) const {
  std::vector<Basis> bases = bases_;
  for (Index term = 0; term < terms(); ++term) {
    Basis& basis = bases[term];
    if (basis.kind != Basis::Kind::spline || basis.is_periodic()) continue;
    double low = INFINITY, high = -INFINITY, values[kBlockRows];
    for (Index begin = 0; begin < columns[term].size; begin += kBlockRows) {
      const Index count = std::min(kBlockRows, columns[term].size - begin);
      read_ordinary(basis, columns[term], weights, begin, count, values);
      // A comparison with NaN is false, so those values pass by.
      for (Index i = 0; i < count; ++i)
        low = std::min(low, values[i]), high = std::max(high, values[i]);
    }
    const std::vector<double>& breaks = basis.spline.breaks();
    // A spline may have been limited to less than its column's range.
    if (low <= high) {
      low = std::clamp(low, breaks.front(), breaks.back());
      high = std::clamp(high, breaks.front(), breaks.back());
    }
    if (low != breaks.front() || high != breaks.back())
      basis.spline = basis.spline.on_range(low, high);
  }
  return Layout(std::move(bases));
}

void read_ordinary(const Basis& basis, const Column& column, const double* weights, Index begin,
                   Index count, double* values) {
  column.read(begin, count, values);
  for (const double code : basis.special) std::replace(values, values + count, code, double(NAN));
  if (!weights) return;
  for (Index i = 0; i < count; ++i) values[i] = weights[begin + i] > 0 ? values[i] : NAN;
}

Index Design::distinct_rows(const Rows& rows) const {
  const Index terms = layout->terms() - std::ssize(carried);
  std::unordered_set<std::uint64_t> seen;
  const Index step = std::min(kBlockRows, 2 * terms + 2);
  for (Index begin = 0; begin < rows.count() && std::ssize(seen) <= terms; begin += step) {
    const Index count = std::min(step, rows.count() - begin);
    std::uint64_t hashes[kBlockRows] = {};
    double values[kBlockRows];
    for (Index term = 0; term < layout->terms(); ++term) {
      if (std::ranges::count(carried, term)) continue;
      columns[term].read(begin, count, values, rows.index());
      for (Index i = 0; i < count; ++i) {
        hashes[i] = std::rotl(hashes[i] ^ std::bit_cast<std::uint64_t>(values[i]), 29);
        hashes[i] = hashes[i] * 0x9E3779B97F4A7C15 + 1;
      }
    }
    seen.insert(hashes, hashes + count);
  }
  return std::ssize(seen);
}

void Design::read_band(Index term, const Rows& rows, Index begin, Index count, std::int32_t* first,
                       double* values) const {
  const Basis& basis = layout->basis(term);
  if (basis.kind == Basis::Kind::steps) {
    const int offset = basis.has_missing;
    columns[term].read_codes(begin, count, basis.size() - offset, -offset, first, rows.index());
    for (Index i = 0; i < count; ++i) first[i] += offset;
    return;
  }
  double x[kBlockRows];
  columns[term].read(begin, count, x, rows.index());
  basis.evaluate(x, count, [=, band = basis.band()](Index i, Index function) {
    first[i] = static_cast<std::int32_t>(function);
    return values + i * band;
  });
}

}  // namespace nostra
