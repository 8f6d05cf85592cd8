#include "cosa/distances.hpp"

#include <type_traits>

#include "cosa/weights.hpp"
#include "support/interrupt.hpp"

namespace nostra::cosa {
namespace {

// Pairs per call of the kernel: their sums stay in the cache while the attributes stream past.
constexpr Index kBatch = 256;

// D as a function of eta, under one set of weights.
struct Curve {
  double now, later;  // at eta, and at 2 eta
  double slope;       // at eta
  double scale;       // the rise of D if every d rose by 1
};

// From the logarithms of the weighted means of exp(-d / eta) and exp(-d / (2 eta)), where every d
// was first lowered by `shift`.
Curve curve_of(const ExponentialSums& sums, double log_now, double log_later, double eta,
               double scale, double shift = 0) {
  return {.now = scale * (shift - eta * log_now),
          .later = scale * (shift - 2 * eta * log_later),
          .slope = scale * (-log_now - sums.moment / sums.now / eta),
          .scale = scale};
}

// For the rare pair whose exponentials all underflow, or whose mean is so near 1 that its logarithm
// would be mostly rounding. Measures d from its least, and sums what the terms lack of 1 as well.
Curve careful_curve(const Objects& objects, Metric metric, Pair pair, int side, double scale) {
  std::vector<double> distances(objects.width());
  measure_spreads(objects, pair.first, {&pair.second, 1}, {}, distances.data());
  const double* own = objects.row<double>(side == 0 ? pair.first : pair.second).weights;
  const double* other = metric.whole ? own : objects.row<double>(pair.second).weights;
  const auto weight = [&](Index k) {
    return distances[k] < INFINITY ? std::max(own[k], other[k]) : 0;
  };
  double shift = INFINITY;
  for (Index k = 0; k < objects.width(); ++k) {
    if (weight(k) > 0) shift = std::min(shift, distances[k]);
  }

  ExponentialSums sums = {};
  double lack_now = 0, lack_later = 0;
  for (Index k = 0; k < objects.width(); ++k) {
    const double t = weight(k), d = distances[k] - shift, x = d / (2 * metric.eta);
    if (t == 0) continue;
    const double u = x == 0 ? 1 : x > 746 ? 0 : std::exp(-x);
    const double lack = x > 0 && x < 0.1 ? -std::expm1(-x) : 1 - u;
    sums = {sums.weight + t, sums.now + t * u * u, sums.later + t * u, sums.moment + t * u * u * d};
    lack_now += t * lack * (1 + u);
    lack_later += t * lack;
  }
  const auto log_mean = [&](double sum, double lack) {
    return lack < sum ? std::log1p(-lack / sums.weight) : std::log(sum / sums.weight);
  };
  return curve_of(sums, log_mean(sums.now, lack_now), log_mean(sums.later, lack_later), metric.eta,
                  scale, shift);
}

// How far the computed curve can be from the true one.
struct Error {
  double sums;    // relative, in the ratio of two sums
  double values;  // each d is within values * (1 + d) of the truth
};

constexpr Error kDoubleError = {.sums = 1e-12, .values = 0};

// Relative: what keeping and evaluating the bounds as floats can lose.
constexpr double kStorageError = 1e-6;

// A sum of at most 256 terms per lane is within 256 * 2^-24 of the truth, and a squared exponential
// within 6.2e-6. Rounding a and b moves |a - b| by at most 2^-23 (min(|a|, |b|) + |a - b|), so a
// far outlier costs nothing unless both objects have one; the rest allows for targets and squares.
Error single_error(const Objects& objects, Pair pair) {
  const double reach = std::min(objects.reach(pair.first), objects.reach(pair.second));
  return {.sums = 6e-5, .values = 2.7e-7 * (5 + reach)};
}

Bounds at_least(double floor, double eta) {
  return {.floor = static_cast<float>(floor), .horizon = 2 * static_cast<float>(eta)};
}

// Encloses the larger of two curves, which may be the same one.
Bounds enclose(const Curve& a, const Curve& b, double eta, Error error) {
  const Curve& top = a.now >= b.now ? a : b;
  if (!(top.later < 1e20)) return at_least(std::min(top.now / 2, 1e20), eta);
  // D / eta falls, so one line bounds the effect of both errors at every later eta.
  const double slack = error.values * top.scale + 1e-25;  // and floats that underflow
  const double slack_slope =
      error.sums * top.scale + (error.sums + error.values + kStorageError) * top.now / eta;
  const double chord = (top.later - top.now) / eta, tangent = std::max(a.slope, b.slope);
  return {.floor = static_cast<float>(top.now - chord * eta - slack),
          .floor_slope = static_cast<float>(chord - slack_slope),
          .horizon = 2 * static_cast<float>(eta),
          .ceiling = static_cast<float>(top.now - tangent * eta + slack),
          .ceiling_slope = static_cast<float>(tangent + slack_slope)};
}

template <class T>
Measurement conclude(const Objects& objects, Metric metric, Pair pair, const PairSums& sums) {
  constexpr bool kSingle = std::is_same_v<T, float>;
  const double eta = metric.eta, attributes = objects.attribute_count();
  const Error error = kSingle ? single_error(objects, pair) : kDoubleError;
  Curve curves[2];
  for (int side = 0; side <= metric.whole; ++side) {
    const ExponentialSums& sum = sums.sides[side];
    // Single precision drops weights and caps exponentials at 2^-60, which must be negligible.
    if (kSingle ? sum.weight < 0x1p-10 || error.values > 1e-2 : sum.weight == 0) {
      return {INFINITY, at_least(0, eta)};
    }
    const double scale = metric.whole ? 1 : sum.weight * attributes / (attributes - sums.unshared);
    if (kSingle && sum.now < 0x1p-36 * attributes) {
      // It is not, but counting those terms in full, and the largest errors, still gives a floor.
      const double most = (2 * sum.now + 0x1p-59 * attributes) / sum.weight;
      return {INFINITY, at_least(scale * (-0.98 * eta * std::log(most) - 0.01), eta)};
    }
    const double mean = sum.now / sum.weight;
    const bool needs_care = !kSingle && (sum.now < 1e-200 || mean > 1 - 1e-4);
    curves[side] =
        needs_care ? careful_curve(objects, metric, pair, side, scale)
                   : curve_of(sum, std::log(mean), std::log(sum.later / sum.weight), eta, scale);
  }
  const Curve &first = curves[0], &second = curves[metric.whole];
  return {std::max(first.now, second.now), enclose(first, second, eta, error)};
}

void add_sums(const AttributeRun& run, const PairBatch<float>& batch, PairSums* sums) {
  cosa_pair_kernels().add_sums_single(run, batch, sums);
}

void add_sums(const AttributeRun& run, const PairBatch<double>& batch, PairSums* sums) {
  cosa_pair_kernels().add_sums_double(run, batch, sums);
}

}  // namespace

template <class T>
std::vector<Measurement> measure(const Objects& objects, Metric metric,
                                 std::span<const Pair> pairs) {
  std::vector<Measurement> measurements(pairs.size());
  ObjectRow<T> rows[2 * kBatch];
  PairSums sums[kBatch];
  for (Index begin = 0; begin < std::ssize(pairs); begin += kBatch) {
    const Index size = std::min(kBatch, std::ssize(pairs) - begin);
    for (Index i = 0; i < size; ++i) {
      rows[2 * i] = objects.row<T>(pairs[begin + i].first);
      rows[2 * i + 1] = objects.row<T>(pairs[begin + i].second);
      sums[i] = {};
    }
    for (const AttributeRun& run : objects.runs()) {
      check_interrupt();
      add_sums(run, PairBatch<T>{rows, size, objects.parameters<T>(), metric.eta, metric.whole},
               sums);
    }
    for (Index i = 0; i < size; ++i) {
      measurements[begin + i] = conclude<T>(objects, metric, pairs[begin + i], sums[i]);
    }
  }
  return measurements;
}

template std::vector<Measurement> measure<float>(const Objects&, Metric, std::span<const Pair>);
template std::vector<Measurement> measure<double>(const Objects&, Metric, std::span<const Pair>);

}  // namespace nostra::cosa
