#include "scaling/nnls.hpp"

#include "scaling/active_set.hpp"
#include "scaling/triangle.hpp"

namespace nostra {
namespace {

// The system of an ActiveSet: the passive columns are QR, by Gram-Schmidt.
class Orthogonalisation {
 public:
  Orthogonalisation(const MatrixXd& a, const VectorXd& b)
      : a_(a),
        rows_(a.rows()),
        q_(rows_, std::min(rows_, a.cols())),
        coordinates_(q_.cols()),
        above_(q_.cols()),
        residual_(b),
        noise_(1e-15 * b.norm()) {}

  bool append(Index i, const std::vector<Index>&, double least) {
    const Index size = r_.size();
    if (size == q_.cols()) return false;
    double* fresh = &q_(0, size);
    q_.col(size) = a_.col(i);
    above_.setZero();
    double length = 1;
    // A pass that cancels much of the column leaves rounding error, which a second one removes.
    for (int pass = 0; pass < 2 && (pass == 0 || length < 0.5); ++pass) {
      for (Index k = 0; k < size; ++k) {
        const double overlap = dot(&q_(0, k), fresh, rows_);
        add_scaled(-overlap, &q_(0, k), fresh, rows_);
        above_[k] += overlap;
      }
      length = std::sqrt(dot(fresh, fresh, rows_));
    }
    if (!(length * length > std::max(least, 1e-28))) return false;
    q_.col(size) *= 1 / length;
    r_.append(above_.data(), length);
    coordinates_[size] = dot(fresh, residual_.data(), rows_);
    add_scaled(-coordinates_[size], fresh, residual_.data(), rows_);
    return true;
  }

  void remove(Index position) {
    for (const Triangle::Rotation rotation : r_.remove(position)) {
      double *left = &q_(0, position), *right = &q_(0, position + 1);
      for (Index i = 0; i < rows_; ++i) rotation.apply(left[i], right[i]);
      rotation.apply(coordinates_[position], coordinates_[position + 1]);
      ++position;
    }
    add_scaled(coordinates_[position], &q_(0, position), residual_.data(), rows_);
  }

  void solve(const std::vector<Index>&, double* z) const {
    std::copy_n(coordinates_.data(), r_.size(), z);
    r_.solve(z);
  }

  double descent(const std::vector<Index>& passive, const VectorXd&, VectorXd& out) const {
    out.setOnes();
    for (const Index i : passive) out[i] = 0;
    for (Index i = 0; i < out.size(); ++i) {
      if (out[i] != 0) out[i] = dot(&a_(0, i), residual_.data(), rows_);
    }
    const double left = std::sqrt(dot(residual_.data(), residual_.data(), rows_));
    return left > noise_ ? 1e-15 * left : INFINITY;
  }

 private:
  const MatrixXd& a_;
  Index rows_;
  MatrixXd q_;
  Triangle r_;
  VectorXd coordinates_, above_, residual_;  // b = Q coordinates + residual
  double noise_;
};

// Scales to unit length, without overflow, and returns the length.
double normalise(Eigen::Ref<VectorXd> vector) {
  double length = std::sqrt(dot(vector.data(), vector.data(), vector.size()));
  if (length > 1e-150 && length < 1e150) {
    vector *= 1 / length;
  } else if (!vector.allFinite()) {
    throw std::invalid_argument("A or b contains NaN or infinity.");
  } else if (length = vector.stableNorm(); length > 0) {
    vector /= length;
  }
  return length;
}

}  // namespace

VectorXd nnls(MatrixXd a, VectorXd b) {
  VectorXd x(a.cols());
  if (a.size() == 0) return x.setZero();
  const double target_length = normalise(b);
  for (Index i = 0; i < a.cols(); ++i) x[i] = normalise(a.col(i));
  ActiveSet<Orthogonalisation> problem({a, b}, a.cols());
  for (Index i = 0; i < a.cols(); ++i) problem.constrain(i, 1);
  problem.solve();
  for (Index i = 0; i < a.cols(); ++i) x[i] = x[i] > 0 ? problem.x()[i] * target_length / x[i] : 0;
  return x;
}

}  // namespace nostra
