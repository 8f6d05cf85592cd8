// The pair loop, for every kind of attribute and both precisions.
#include "simd/cosa_attribute.hpp"

namespace nostra::NOSTRA_ISA {
namespace {

template <class V>
struct VectorSums {
  V weight = {}, now = {}, later = {}, moment = {};

  // One exponential, u = exp(-d / (2 eta)), serves both scales.
  void add(V t, V d, V u) {
    const V once = t * u, twice = once * u;
    weight += t;
    later += once;
    now += twice;
    moment += twice * d;
  }

  void add_to(ExponentialSums& sums) const {
    sums.weight += sum_lanes(weight);
    sums.now += sum_lanes(now);
    sums.later += sum_lanes(later);
    sums.moment += sum_lanes(moment);
  }
};

template <class Attribute, bool Whole, class T>
void add_pair_sums(const AttributeRun& run, const PairBatch<T>& batch, PairSums* sums) {
  using V = Vector<T>;
  constexpr bool kSingle = sizeof(T) == sizeof(float);
  const T rate = static_cast<T>(-kLog2OfE / (2 * batch.eta));
  const V cap = broadcast<T>(-30 / rate), zero = {};

  for (Index pair = 0; pair < batch.size; ++pair) {
    const ObjectRow<T> a = batch.rows[2 * pair], b = batch.rows[2 * pair + 1];
    VectorSums<V> first, second;
    decltype(zero < zero) minus_shared = {};  // a true comparison is -1

    for (Index k = run.begin; k < run.end; k += kLanes<T>) {
      V d = Attribute::distance(load(a.values + k), load(b.values + k), load(batch.parameters + k));
      const auto shared = d == d;
      const auto if_shared = [&](V x) { return Attribute::kIncomplete ? (shared ? x : zero) : x; };
      if constexpr (Attribute::kIncomplete) minus_shared += shared;
      d = kSingle ? minimum(d, cap) : if_shared(d);  // either removes NaN

      const V u = power_of_two(d, rate);
      if constexpr (Whole) {
        first.add(if_shared(load(a.weights + k)), d, u);
        second.add(if_shared(load(b.weights + k)), d, u);
      } else {
        first.add(if_shared(maximum(load(a.weights + k), load(b.weights + k))), d, u);
      }
    }

    first.add_to(sums[pair].sides[0]);
    if constexpr (Whole) second.add_to(sums[pair].sides[1]);
    if constexpr (Attribute::kIncomplete) {
      sums[pair].unshared += run.end - run.begin + sum_lanes(minus_shared);
    }
  }
}

template <class T>
void add_sums(const AttributeRun& run, const PairBatch<T>& batch, PairSums* sums) {
  with_attribute(run, [&]<class Attribute>(Attribute) {
    batch.whole ? add_pair_sums<Attribute, true>(run, batch, sums)
                : add_pair_sums<Attribute, false>(run, batch, sums);
  });
}

}  // namespace

const CosaPairKernels cosa_pair_kernels = {add_sums<float>, add_sums<double>};

}  // namespace nostra::NOSTRA_ISA
