// A continuous spline as a sum of ramps, one per piece. A ramp is a polynomial, without a constant,
// in t: the share of its piece that lies below x, from 0 to 1. No row has to look up its piece.
#pragma once

#include "support/index.hpp"
#include "support/instruction_set.hpp"

namespace nostra {

constexpr int kMostRampDegree = 3;

struct Ramps {
  const double* breaks;
  Index pieces;
  int degree;
};

// `powers` and `sums` have an entry for t, t^2, ... of each piece in turn. NaN has t = 0. The
// arrays of rows must be padded: see padded().
struct RampKernels {
  // out[i] += the ramps at x[i]
  void (*add_values)(Ramps ramps, const double* powers, const double* x, Index rows, double* out);
  // sums += the sum over the rows of each power of t times factors[i]
  void (*add_products)(Ramps ramps, const double* factors, const double* x, Index rows,
                       double* sums);
};

NOSTRA_DECLARE_KERNELS(RampKernels, ramp_kernels)

}  // namespace nostra
