// Dense linear algebra at the processor's full width. Eigen is compiled at baseline width.
#pragma once

#include "support/index.hpp"
#include "support/instruction_set.hpp"

namespace nostra {

// The width of the rows given to the last two kernels: a whole number of the widest vectors.
static constexpr Index padded(Index width) { return (width + 7) / 8 * 8; }

struct DenseKernels {
  double (*dot)(const double* a, const double* b, Index size);
  // y += A x, where A has `count` columns of length `size`, `stride` apart.
  void (*add_columns)(const double* a, Index stride, const double* x, Index count, double* y,
                      Index size);
  // The lower triangle of out += A'B, for row-major A and B of rows x width. Entries above the
  // diagonal may change too.
  void (*add_cross_products)(const double* a, const double* b, Index rows, Index width,
                             double* out);
  // out[target[i]] += scale[i * step] * a[i], where a[i] and out[k] are rows of length `width`.
  void (*scatter_rows)(const double* a, Index rows, Index width, const int* target,
                       const double* scale, Index step, double* out);
};

NOSTRA_DECLARE_KERNELS(DenseKernels, dense_kernels)

}  // namespace nostra
