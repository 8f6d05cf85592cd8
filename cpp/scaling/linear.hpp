// Small dense linear algebra, shared by the solvers.
#pragma once

#include <Eigen/Core>

#include "simd/dense.hpp"

namespace nostra {

using Eigen::MatrixXd;
using Eigen::VectorXd;

// A column depends on others when they leave less than this share of its sum of squares.
constexpr double kRankTolerance = 1e-11;

// A basis function, which is at most 1, with a smaller mean square than this is rounding noise.
constexpr double kNoiseSquare = 1e-26;

// Below this length a plain loop beats the call to a kernel.
constexpr Index kShortVector = 12;

inline const DenseKernels& dense() {
  static const DenseKernels& kernels = dense_kernels();
  return kernels;
}

inline double dot(const double* a, const double* b, Index size) {
  if (size >= kShortVector) return dense().dot(a, b, size);
  double sum = 0;
  for (Index i = 0; i < size; ++i) sum += a[i] * b[i];
  return sum;
}

// y += factor * x
inline void add_scaled(double factor, const double* x, double* y, Index size) {
  if (size >= kShortVector) return dense().add_columns(x, 0, &factor, 1, y, size);
  for (Index i = 0; i < size; ++i) y[i] += factor * x[i];
}

}  // namespace nostra
