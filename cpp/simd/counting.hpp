// Histograms. Each finds all its cells first, in vectors, and only then adds to them: an addition
// whose address is known early does not hold up the loads behind it.
#pragma once

#include <cstdint>

#include "support/index.hpp"
#include "support/instruction_set.hpp"

namespace nostra {

// Buckets of equal width. The outer two also take whatever lies beyond them.
struct Buckets {
  double low, per_unit;
  std::int32_t count;
};

struct CountingKernels {
  // Writes each value's bucket, or `buckets.count` for NaN, and widens range[0] and range[1].
  void (*find_buckets)(const double* values, Index size, Buckets buckets, std::int32_t* out,
                       double* range);
  // The same for the buckets low, low + 1, ... Returns whether every value is NaN or one of those.
  bool (*match_run)(const double* values, Index size, double low, std::int32_t count,
                    std::int32_t* out);
  // table[major[i] * stride + minor[i]] += weights[i], or 1 if they are null.
  void (*count_pairs)(const std::int32_t* major, const std::int32_t* minor, std::int32_t stride,
                      const double* weights, Index size, double* table);
};

NOSTRA_DECLARE_KERNELS(CountingKernels, counting_kernels)

}  // namespace nostra
