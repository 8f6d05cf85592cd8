// Block Lanczos with thick restarts (Wu and Simon 2000), one vector at a time. The block is as wide
// as the number of exact pairs, so a repeated eigenvalue is found as often as it is needed.
#include "multivariate/eigenpairs.hpp"

#include <Eigen/Eigenvalues>

#include "multivariate/noise.hpp"
#include "support/interrupt.hpp"

namespace nostra {
namespace {

constexpr Index kMostRestarts = 2000;

// An eigenvalue's error is about the square of its residual, over the gap to its neighbours.
constexpr double kFurtherTolerance = 1e-3;

// Relative differences below this are rounding. They must not steer the search, or choose among
// the eigenvectors of a repeated value, or the result would depend on the order of the rows.
constexpr double kRounding = 1e-12;

// Turns the eigenvectors of each repeated value, so that the first is nearest to the first axis,
// the second to the second, and so on.
void settle_ties(Eigenpairs& pairs) {
  const VectorXd& values = pairs.values;
  for (Index begin = 0, end = 1; begin < values.size(); begin = end++) {
    while (end < values.size() && values[begin] - values[end] <= kRounding * std::abs(values[0]))
      ++end;
    for (Index k = begin; k < end; ++k) {
      for (Index other = k + 1; other < end; ++other) {
        Eigen::JacobiRotation<double> turn;
        turn.makeGivens(pairs.vectors(k - begin, k), pairs.vectors(k - begin, other));
        pairs.vectors.applyOnTheRight(k, other, turn);
      }
    }
  }
}

// Orthonormal vectors V, their images AV, and the small matrix V'AV.
class KrylovSpace {
 public:
  KrylovSpace(const LinearMap& multiply, const MatrixXd& guess, Index capacity)
      : multiply_(multiply),
        pending_(guess),
        vectors_(guess.rows(), capacity),
        images_(guess.rows(), capacity),
        projected_(MatrixXd::Zero(capacity, capacity)),
        shares_(capacity) {}

  // Each new vector comes from the queue `pending_`, and its image takes its place there.
  void fill() {
    for (; size_ < vectors_.cols(); ++size_, turn_ = (turn_ + 1) % pending_.cols()) {
      check_interrupt();
      double* vector = &vectors_(0, size_);
      vectors_.col(size_) = pending_.col(turn_);
      while (!orthonormalise(vector)) noise_.fill(vector, order());
      multiply_(vector, &images_(0, size_));
      pending_.col(turn_) = images_.col(size_);
      for (Index k = 0; k <= size_; ++k)
        projected_(size_, k) = dot(&vectors_(0, k), &images_(0, size_), order());
    }
  }

  // Shrinks the space to its best `count` approximate eigenvectors, and returns their values.
  VectorXd shrink(Index count) {
    for (Index k = 0; k < pending_.cols(); ++k) orthonormalise(&pending_(0, k));
    Eigenpairs small = all_eigenpairs(projected_);
    settle_ties(small);
    const MatrixXd& best = small.vectors;
    const VectorXd values = small.values.head(count);
    for (MatrixXd* columns : {&vectors_, &images_}) {
      MatrixXd mixed = MatrixXd::Zero(order(), count);
      for (Index k = 0; k < count; ++k)
        dense().add_columns(columns->data(), order(), &best(0, k), size_, &mixed(0, k), order());
      columns->leftCols(count) = mixed;
    }
    projected_.topLeftCorner(count, count) = values.asDiagonal();
    size_ = count;
    return values;
  }

  double residual(Index k) const {
    return (images_.col(k) - projected_(k, k) * vectors_.col(k)).norm();
  }

  const MatrixXd& vectors() const { return vectors_; }

 private:
  Index order() const { return vectors_.rows(); }

  // Removes the space from a vector, and scales the rest to length 1. One pass leaves rounding
  // errors, which a second removes. Returns false, with a vector of 0, if nothing was left.
  bool orthonormalise(double* vector) {
    const double before = dot(vector, vector, order());
    for (int pass = 0; pass < 2; ++pass) {
      for (Index k = 0; k < size_; ++k) shares_[k] = -dot(&vectors_(0, k), vector, order());
      dense().add_columns(vectors_.data(), order(), shares_.data(), size_, vector, order());
    }
    const double after = dot(vector, vector, order());
    const bool is_new = after > kRounding * kRounding * before + 1e-28;
    VectorXd::Map(vector, order()) *= is_new ? 1 / std::sqrt(after) : 0;
    return is_new;
  }

  const LinearMap& multiply_;
  MatrixXd pending_, vectors_, images_, projected_;  // `projected_` holds its lower triangle
  VectorXd shares_;
  Index size_ = 0, turn_ = 0;
  Noise noise_{0};
};

}  // namespace

Eigenpairs all_eigenpairs(const MatrixXd& matrix) {
  const Eigen::SelfAdjointEigenSolver<MatrixXd> solver(matrix);
  return {solver.eigenvalues().reverse(), solver.eigenvectors().rowwise().reverse(), true};
}

Eigenpairs leading_eigenpairs(const LinearMap& multiply, const MatrixXd& guess, Index further,
                              double tolerance) {
  const Index order = guess.rows(), exact = guess.cols(), count = std::min(exact + further, order);
  const Index kept = std::min(count + exact + 4, order);
  const Index capacity = std::min(kept + std::max<Index>(5 * exact, 20), order);
  KrylovSpace space(multiply, guess, capacity);
  Eigenpairs pairs;
  for (Index restart = 0; restart < kMostRestarts && !pairs.converged; ++restart) {
    space.fill();
    pairs.values = space.shrink(kept).head(count);
    pairs.converged = true;
    for (Index k = 0; k < count && capacity < order; ++k) {
      const double share = std::max(tolerance, k < exact ? 10 * kRounding : kFurtherTolerance);
      pairs.converged &= space.residual(k) <= share * pairs.values[0] + 1e-13;
    }
  }
  pairs.vectors = space.vectors().leftCols(count);
  return pairs;
}

}  // namespace nostra
