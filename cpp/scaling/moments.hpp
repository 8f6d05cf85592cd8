// The means and cross-products of one variable's basis functions B, on a weighted sample. A vector
// of coefficients c stands for the function Bc.
#pragma once

#include "scaling/basis.hpp"

namespace nostra {

class Moments {
 public:
  Moments() = default;

  // band(d, i) is the mean of B[i] * B[i + d].
  Moments(const Basis& basis, VectorXd means, MatrixXd band);

  const Basis& basis() const { return *basis_; }
  const VectorXd& means() const { return means_; }
  const MatrixXd& band() const { return band_; }
  Index size() const { return means_.size(); }

  // The share of the rows that hold a missing value or a special code.
  double apart_share() const { return means_.head(basis_->apart()).sum(); }

  // The variable taken linearly, with variance 1: categories by rank, values apart at the mean.
  // It is 0 if the variable is constant.
  const VectorXd& line() const { return line_; }

  // The same, with measured categories at their positions: the variable before any scaling.
  VectorXd original() const;

  double mean(const double* c) const { return dot(means_.data(), c, size()); }
  double covariance(const double* a, const double* b) const;
  double variance(const double* c) const { return std::max(covariance(c, c), 0.0); }

  // out += the covariance of each basis function with Bc.
  void add_covariances(const double* c, double* out) const;

  // Shifts Bc to mean 0, if the basis can.
  void center(double* c) const;

  // The mean cross-products of the functions of ordinary values, as a full matrix.
  MatrixXd present_products() const;

  // The function with these coefficients for ordinary values, those apart at its mean, and
  // variance 1; or 0 if it is constant.
  VectorXd standardised(VectorXd present) const;

 private:
  const Basis* basis_ = nullptr;
  VectorXd means_, line_;
  MatrixXd band_;
};

}  // namespace nostra
