// COSA's hot loops: sums over the attributes of a pair, and an object's weights.
#pragma once

#include "support/index.hpp"
#include "support/instruction_set.hpp"

namespace nostra {

// Attributes of one kind lie together, padded to a multiple of this with attributes of weight 0.
constexpr Index kAttributePadding = 16;

// The most attributes in one call of `add_sums`. It bounds the rounding error of a sum.
constexpr Index kAttributeChunk = 1024;

// How the standardised values a and b of an attribute give its distance d. Each attribute has one
// parameter, h. NaN is a missing value.
enum class AttributeKind {
  numeric,      // |a - b|
  targeted,     // max(|a - t|, |b - t|), for the better of the targets t = 0 and t = h
  categorical,  // 0 if a equals b, else h
  sparse,       // |a - b|, but at least h if either is 0: sharing a zero is not closeness
};

// The attributes [begin, end), all of one kind.
struct AttributeRun {
  AttributeKind kind;
  bool squared;     // d is squared
  bool incomplete;  // some values are missing
  Index begin, end;
};

template <class T>
struct ObjectRow {
  const T* values;
  const T* weights;
};

// Sums over the attributes that two objects share, under weights t.
struct ExponentialSums {
  double weight;  // t
  double now;     // t exp(-d / eta)
  double later;   // t exp(-d / (2 eta))
  double moment;  // t d exp(-d / eta)
};

struct PairSums {
  // With `whole`, under each object's own weights. Otherwise the first, under the larger weights.
  ExponentialSums sides[2];
  double unshared;  // how many attributes are missing in either object
};

template <class T>
struct PairBatch {
  const ObjectRow<T>* rows;  // two per pair
  Index size;
  const T* parameters;
  double eta;
  bool whole;
};

struct CosaPairKernels {
  // Adds the terms of a run to each pair's sums. In single precision d is capped where
  // exp(-d / eta) reaches 2^-60, so that no product is subnormal.
  void (*add_sums_single)(const AttributeRun&, const PairBatch<float>&, PairSums* sums);
  void (*add_sums_double)(const AttributeRun&, const PairBatch<double>&, PairSums* sums);
};

// A step of a sorting network: it leaves the smaller of two values at `low`.
struct Comparator {
  int low, high;
};

struct Neighborhood {
  const double* own;
  const double* const* neighbors;
  Index size;
  const double* parameters;
  const Comparator* network;  // brings the value of rank size / 2, from 0, to that position
  Index network_size;
  double* scratch;  // size * kAttributePadding
};

struct CosaWeightKernels {
  // Per attribute, the upper median (if categorical, the mean) of the distances to the neighbours
  // that have a value. Infinity where there is no such distance.
  void (*spreads)(const AttributeRun&, const Neighborhood&, double* spreads);
  // Replaces spreads S by exp(-S / lambda), scaled to sum to `total`, or by 0 if all are infinite.
  void (*spreads_to_weights)(double* spreads, Index size, double lambda, double total);
  // Copies weights to single precision, those below 2^-60 as 0.
  void (*round_weights)(const double* weights, Index size, float* rounded);
};

NOSTRA_DECLARE_KERNELS(CosaPairKernels, cosa_pair_kernels)
NOSTRA_DECLARE_KERNELS(CosaWeightKernels, cosa_weight_kernels)

}  // namespace nostra
