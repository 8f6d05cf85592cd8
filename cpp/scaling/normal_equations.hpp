// Least squares given only the cross-products: minimise x'Gx - 2 b'x.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "scaling/active_set.hpp"
#include "scaling/triangle.hpp"

namespace nostra {

// The system of an ActiveSet. G is scaled to a unit diagonal, and shared between copies.
class NormalEquations {
 public:
  // A column whose diagonal entry is at most floor[i] counts as 0.
  NormalEquations(MatrixXd gram, const VectorXd& floor);

  const MatrixXd& gram() const { return scaled_->gram; }
  const VectorXd& scale() const { return scaled_->scale; }  // unscaled x = scale * x
  const VectorXd& target() const { return target_; }
  void set_target(const double* b) {
    for (Index i = 0; i < target_.size(); ++i) target_[i] = b[i] * scale()[i];
  }

  bool append(Index i, const std::vector<Index>& passive, double least);
  void remove(Index position) { factor_.remove(position); }
  void solve(const std::vector<Index>& passive, double* z) const;
  double descent(const std::vector<Index>& passive, const VectorXd& x, VectorXd& out) const;

 private:
  struct Scaled {
    MatrixXd gram;
    VectorXd scale;
  };
  std::shared_ptr<const Scaled> scaled_;
  VectorXd target_, workspace_;
  Triangle factor_;
};

class LeastSquares : public ActiveSet<NormalEquations> {
 public:
  LeastSquares(MatrixXd gram, const VectorXd& floor)
      : ActiveSet({std::move(gram), floor}, floor.size()) {}

  // Solves for the target b, starting from the last solution.
  void solve_for(const double* b) {
    system().set_target(b);
    solve();
  }

  double solution(Index i) const { return x()[i] * system().scale()[i]; }

  // The fall in the sum of squares, at a solution.
  double gain() const { return dot(x().data(), system().target().data(), x().size()); }

  // Columns that span the changes of the given scaled unknowns that leave the fit as it is.
  MatrixXd null_space(std::span<const Index> unknowns) const;

  // Where the free unknowns are collinear, the solution that minimises the summed variance of
  // the blocks. Block k runs from starts[k] to starts[k + 1].
  VectorXd shared_solution(std::span<const Index> free, std::span<const Index> starts) const;
};

}  // namespace nostra
