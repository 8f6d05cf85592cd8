// The largest eigenvalues of a symmetric matrix that is known only by what it does to a vector.
#pragma once

#include <functional>

#include "scaling/linear.hpp"

namespace nostra {

// Writes the matrix times the first vector into the second.
using LinearMap = std::function<void(const double*, double*)>;

struct Eigenpairs {
  VectorXd values;   // falling
  MatrixXd vectors;  // a column each
  bool converged = false;
};

// Of a small matrix, of which only the lower triangle is read.
Eigenpairs all_eigenpairs(const MatrixXd& matrix);

// Finds a pair for each column of `guess`, with a residual of at most `tolerance` times the largest
// value. A guess may be 0. Up to `further` more pairs follow, whose values are right to about four
// digits. Time and memory grow with the matrix's order times the number of pairs.
Eigenpairs leading_eigenpairs(const LinearMap& multiply, const MatrixXd& guess, Index further,
                              double tolerance);

}  // namespace nostra
