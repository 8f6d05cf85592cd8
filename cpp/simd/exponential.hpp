// exp and log of whole arrays, in place, to a few units in the last place.
#pragma once

#include "support/index.hpp"
#include "support/instruction_set.hpp"

namespace nostra {

struct ExponentialKernels {
  // Beyond about 707 either way, the result is infinite or 0. For NaN it is infinite.
  void (*exp)(double* x, Index size);
  // For positive numbers that are finite and not subnormal.
  void (*log)(double* x, Index size);
};

NOSTRA_DECLARE_KERNELS(ExponentialKernels, exponential_kernels)

}  // namespace nostra
