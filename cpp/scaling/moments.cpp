#include "scaling/moments.hpp"

namespace nostra {

Moments::Moments(const Basis& basis, VectorXd means, MatrixXd band)
    : basis_(&basis), means_(std::move(means)), band_(std::move(band)) {
  VectorXd present = VectorXd::Ones(size() - basis.apart());
  if (basis.kind == Basis::Kind::spline) {
    present = basis.is_periodic() ? VectorXd::LinSpaced(present.size(), 0, 1) : basis.spline.line();
  }
  if (basis.kind == Basis::Kind::steps) {
    for (Index i = 0, rank = 0; i < present.size(); ++i) {
      present[i] = rank += means_[basis.apart() + i] > 0;
    }
  }
  line_ = standardised(std::move(present));
}

VectorXd Moments::original() const {
  if (basis_->positions.empty() || !basis_->measured) return line_;
  const Eigen::Map<const VectorXd> positions(basis_->positions.data(), basis_->positions.size());
  const double range = positions.maxCoeff() - positions.minCoeff();
  return range > 0 ? standardised((positions.array() - positions.minCoeff()) / range) : line_;
}

VectorXd Moments::standardised(VectorXd present) const {
  VectorXd c = VectorXd::Zero(size());
  const double share = 1 - apart_share();
  if (!(share > kRankTolerance)) return c;
  c.tail(present.size()) = present;
  const double present_mean = mean(c.data()) / share;
  c.head(basis_->apart()).setConstant(present_mean);
  center(c.data());
  const double spread = variance(c.data());
  // Centred coefficients leave only rounding noise if the variable is constant; a line's variance
  // is a difference of two squares.
  const double noise = (basis_->spans_constant() ? 1e-20 : 1e-13) * present_mean * present_mean;
  return c * (spread > noise ? 1 / std::sqrt(spread) : 0);
}

double Moments::covariance(const double* a, const double* b) const {
  double sum = 0, mean_a = 0, mean_b = 0;
  for (Index i = 0; i < size(); ++i) {
    mean_a += means_[i] * a[i];
    mean_b += means_[i] * b[i];
    sum += band_(0, i) * a[i] * b[i];
  }
  for (Index d = 1; d < band_.rows(); ++d) {
    for (Index i = 0; i + d < size(); ++i) sum += band_(d, i) * (a[i] * b[i + d] + a[i + d] * b[i]);
  }
  return sum - mean_a * mean_b;
}

void Moments::add_covariances(const double* c, double* out) const {
  const double average = mean(c);
  for (Index i = 0; i < size(); ++i) out[i] += band_(0, i) * c[i] - means_[i] * average;
  for (Index d = 1; d < band_.rows(); ++d) {
    for (Index i = 0; i + d < size(); ++i) out[i] += band_(d, i) * c[i + d];
    for (Index i = 0; i + d < size(); ++i) out[i + d] += band_(d, i) * c[i];
  }
}

void Moments::center(double* c) const {
  if (!basis_->spans_constant()) return;
  const double average = mean(c);
  for (Index i = 0; i < size(); ++i) c[i] -= average;
}

MatrixXd Moments::present_products() const {
  const Index offset = basis_->apart(), count = size() - offset;
  MatrixXd products = MatrixXd::Zero(count, count);
  for (Index d = 0; d < band_.rows(); ++d) {
    for (Index i = 0; i + d < count; ++i) {
      products(i, i + d) = products(i + d, i) = band_(d, offset + i);
    }
  }
  return products;
}

}  // namespace nostra
