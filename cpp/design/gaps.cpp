#include "design/gaps.hpp"

#include <optional>

namespace nostra {
namespace {

constexpr double kMostSwing = 0.25;
constexpr Index kPointsPerPiece = 16;  // at which peaks and dips are sought

Index order_of(const Curve& curve) { return curve.table.size() / (curve.breaks.size() + 1); }

double value_in(const Curve& curve, Index piece, double x) {
  const Index order = order_of(curve);
  const double from_break = x - curve.breaks[std::max<Index>(piece - 1, 0)];
  double value = 0;
  for (Index k = order - 1; k >= 0; --k)
    value = value * from_break + curve.table[piece * order + k];
  return value;
}

Index piece_of(const Curve& curve, double x) {
  return std::ranges::upper_bound(curve.breaks, x) - curve.breaks.begin();
}

// Adds a break at x, inside the curve's range, without changing the function.
void split_at(Curve& curve, double x) {
  const Index piece = piece_of(curve, x), order = order_of(curve);
  if (piece == 0 || piece == std::ssize(curve.breaks) || curve.breaks[piece - 1] == x) return;
  const auto row = curve.table.begin() + piece * order;
  std::vector<double> powers(row, row + order);
  // Horner's scheme, repeated, moves the polynomial's origin to x.
  for (Index done = 0; done + 1 < order; ++done) {
    for (Index k = order - 2; k >= done; --k)
      powers[k] += (x - curve.breaks[piece - 1]) * powers[k + 1];
  }
  curve.table.insert(row + order, powers.begin(), powers.end());
  curve.breaks.insert(curve.breaks.begin() + piece, x);
}

double period_of(const Basis& basis) {
  return basis.is_periodic() ? basis.spline.breaks().back() : 0;
}

double value_at(const Curve& curve, double x, double period) {
  if (period > 0) x -= period * std::floor(x / period);
  return value_in(curve, piece_of(curve, x), x);
}

// Puts a straight line in place of the curve between two points, as far as they lie in its range.
void straighten(Curve& curve, double from, double to, double start, double end) {
  const double slope = (end - start) / (to - from);
  split_at(curve, from);
  split_at(curve, to);
  const Index order = order_of(curve);
  for (Index piece = 1; piece < std::ssize(curve.breaks); ++piece) {
    const double left = curve.breaks[piece - 1];
    if (left < from || left >= to) continue;
    double* powers = &curve.table[piece * order];
    std::fill_n(powers, order, 0.0);
    powers[0] = start + slope * (left - from), powers[1] = slope;
  }
}

// The training values on either side of [low, high], or nothing if one lies within. In well-filled
// columns the first few rows settle that.
std::optional<Gap> gap_around(double low, double high, const Basis& basis, const Column& training,
                              const double* weights) {
  Gap gap{-INFINITY, INFINITY};
  double least = INFINITY, most = -INFINITY, values[kBlockRows];
  for (Index begin = 0, count = 0; begin < training.size; begin += count) {
    count = std::min({begin + 16, kBlockRows, training.size - begin});
    read_ordinary(basis, training, weights, begin, count, values);
    for (const double x : std::span(values, count)) {
      if (low <= x && x <= high) return std::nullopt;
      if (x < low) gap.from = std::max(gap.from, x);
      if (x > high) gap.to = std::min(gap.to, x);
      least = std::min(least, x), most = std::max(most, x);
    }
  }
  if (const double period = period_of(basis);
      period > 0) {  // the nearest value may lie around the end
    gap.from = std::max(gap.from, most - period), gap.to = std::min(gap.to, least + period);
  }
  return std::isfinite(gap.to - gap.from) ? std::optional(gap) : std::nullopt;
}

}  // namespace

std::vector<Gap> find_swings(const Curve& curve, double spread, const Basis& basis,
                             const Column& training, const double* weights) {
  if (basis.spline.degree() < 2 || !(spread > 0)) return {};
  const double tolerance = kMostSwing * spread, period = period_of(basis);
  std::vector<double> x, y;
  for (Index piece = 1; piece < std::ssize(curve.breaks); ++piece) {
    const double left = curve.breaks[piece - 1], width = curve.breaks[piece] - left;
    for (Index k = 0; k < kPointsPerPiece; ++k) {
      x.push_back(left + width * k / kPointsPerPiece);
      y.push_back(value_in(curve, piece, x.back()));
    }
  }
  x.push_back(curve.breaks.back());
  y.push_back(value_in(curve, std::ssize(curve.breaks), x.back()));

  std::vector<Gap> gaps;
  const Index last = std::ssize(x) - 1;
  for (Index k = period > 0 ? 0 : 1; k < last; ++k) {
    const double rise = y[k] - y[k > 0 ? k - 1 : last - 1];
    if (rise == 0 || rise * (y[k + 1] - y[k]) > 0) continue;
    const auto is_far = [&](double value) {
      return std::copysign(1, rise) * (y[k] - value) > tolerance;
    };
    Index low = k, high = k;
    while (low > 0 && std::abs(y[low - 1] - y[k]) <= tolerance) --low;
    while (high < last && std::abs(y[high + 1] - y[k]) <= tolerance) ++high;
    const std::optional<Gap> gap = gap_around(x[low], x[high], basis, training, weights);
    if (gap && is_far(value_at(curve, gap->from, period)) &&
        is_far(value_at(curve, gap->to, period)))
      gaps.push_back(*gap);
  }
  return gaps;
}

void bridge_gaps(Curve& curve, std::span<const Gap> gaps, const Basis& basis) {
  const double period = period_of(basis);
  for (const auto [from, to] : gaps) {
    const double start = value_at(curve, from, period), end = value_at(curve, to, period);
    straighten(curve, from, to, start, end);
    if (period > 0 && from < 0) straighten(curve, from + period, to + period, start, end);
    if (period > 0 && to > period) straighten(curve, from - period, to - period, start, end);
  }
}

}  // namespace nostra
