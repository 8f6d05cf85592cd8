// An object's weights. Each lane is an attribute, so medians need no branch.
#include "simd/cosa_attribute.hpp"

namespace nostra::NOSTRA_ISA {
namespace {

using Doubles = Vector<double>;
constexpr Index kWidth = kLanes<double>, kBlock = kAttributePadding;
constexpr double kInfinity = __builtin_inf();

template <class Attribute>
Doubles distance_to(const Neighborhood& around, Index neighbor, Index k) {
  return Attribute::distance(load(around.own + k), load(around.neighbors[neighbor] + k),
                             load(around.parameters + k));
}

template <class Attribute>
void mean_spreads(const AttributeRun& run, const Neighborhood around, double* spreads) {
  for (Index k = run.begin; k < run.end; k += kWidth) {
    Doubles sum = {}, count = {};
    for (Index neighbor = 0; neighbor < around.size; ++neighbor) {
      const Doubles d = distance_to<Attribute>(around, neighbor, k);
      sum += d == d ? d : Doubles{};
      count += d == d ? broadcast(1.0) : Doubles{};
    }
    store(spreads + k, count > 0 ? sum / count : broadcast(kInfinity));
  }
}

// Writes a row of scratch per neighbour, for the block of attributes from `begin`. Missing
// distances become -inf and +inf in turn, which keeps the median of the rest at rank size / 2.
template <class Attribute>
void gather_distances(const Neighborhood& around, Index begin) {
  Doubles fillers[kBlock / kWidth];
  for (Doubles& filler : fillers) filler = broadcast(around.size % 2 ? kInfinity : -kInfinity);
  for (Index neighbor = 0; neighbor < around.size; ++neighbor) {
#pragma GCC unroll 8
    for (Index k = 0; k < kBlock; k += kWidth) {
      Doubles d = distance_to<Attribute>(around, neighbor, begin + k);
      if constexpr (Attribute::kIncomplete) {
        Doubles& filler = fillers[k / kWidth];
        const auto present = d == d;
        d = present ? d : filler;
        filler = present ? filler : -filler;
      }
      store(around.scratch + neighbor * kBlock + k, d);
    }
  }
}

template <class Attribute>
void median_spreads(const AttributeRun& run, const Neighborhood around, double* spreads) {
  for (Index begin = run.begin; begin < run.end; begin += kBlock) {
    gather_distances<Attribute>(around, begin);
    for (Index step = 0; step < around.network_size; ++step) {
      double* low = around.scratch + around.network[step].low * kBlock;
      double* high = around.scratch + around.network[step].high * kBlock;
#pragma GCC unroll 8
      for (Index k = 0; k < kBlock; k += kWidth) {
        const Doubles a = load(low + k), b = load(high + k);
        store(low + k, minimum(a, b));
        store(high + k, maximum(b, a));
      }
    }
    const double* medians = around.scratch + around.size / 2 * kBlock;
    for (Index k = 0; k < kBlock; k += kWidth) {
      store(spreads + begin + k, absolute(load(medians + k)));
    }
  }
}

void spreads(const AttributeRun& run, const Neighborhood& around, double* out) {
  with_attribute(run, [&]<class Attribute>(Attribute) {
    if constexpr (Attribute::kKind == AttributeKind::categorical) {
      mean_spreads<Attribute>(run, around, out);
    } else {
      median_spreads<Attribute>(run, around, out);
    }
  });
}

void spreads_to_weights(double* values, Index size, double lambda, double total) {
  Doubles lowest = broadcast(kInfinity);
  for (Index k = 0; k < size; k += kWidth) lowest = minimum(lowest, load(values + k));
  double least = kInfinity;
  for (Index lane = 0; lane < kWidth; ++lane) least = minimum(least, double{lowest[lane]});

  Doubles sums = {};
  for (Index k = 0; k < size; k += kWidth) {
    const Doubles weights = power_of_two(load(values + k) - least, -kLog2OfE / lambda);
    store(values + k, weights);
    sums += weights;
  }
  const double factor = least < kInfinity ? total / sum_lanes(sums) : 0;
  for (Index k = 0; k < size; k += kWidth) store(values + k, load(values + k) * factor);
}

void round_weights(const double* weights, Index size, float* rounded) {
  typedef float Floats __attribute__((vector_size(NOSTRA_VECTOR_BYTES / 2)));
  for (Index k = 0; k < size; k += kWidth) {
    const Doubles weight = load(weights + k);
    const Floats narrow = __builtin_convertvector(weight < 0x1p-60 ? Doubles{} : weight, Floats);
    __builtin_memcpy(rounded + k, &narrow, sizeof narrow);
  }
}

}  // namespace

const CosaWeightKernels cosa_weight_kernels = {spreads, spreads_to_weights, round_weights};

}  // namespace nostra::NOSTRA_ISA
