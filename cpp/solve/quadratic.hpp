// One Newton step: the constrained least-squares problem that stands in for a likelihood near a
// point u0. With d = u - u0, it minimises  g'd + d'Ad / 2 + lasso * (the sum of the terms'
// weights).
#pragma once

#include "solve/coordinates.hpp"

namespace nostra {

// Its loss is that minimum, less the value at u0. Its coefficients are a point.
class Quadratic : public Solver {
 public:
  virtual std::unique_ptr<Quadratic> copy() const = 0;
  std::unique_ptr<Solver> clone() const final { return copy(); }

  // Keeps A, and takes a new u0 and g.
  void aim(const VectorXd& origin, const VectorXd& gradient);

  double loss() const final;
  VectorXd coefficients() const final { return coordinates_.point(solution_); }
  const VectorXd& solution() const { return solution_; }

 protected:
  Quadratic(const Coordinates& coordinates, MatrixXd curvature, double lasso);

  const Coordinates& coordinates_;
  std::shared_ptr<const MatrixXd> curvature_;
  double lasso_;
  VectorXd origin_, gradient_, solution_;
};

// `curvature` is A, with 1 for the intercept's entry or thereabouts. It may be singular.
std::unique_ptr<Quadratic> make_quadratic(const Coordinates& coordinates, MatrixXd curvature,
                                          double lasso);

// The sum of the terms' standard deviations.
double sum_of_weights(const Coordinates& coordinates, const VectorXd& unknowns);

VectorXd times(const MatrixXd& matrix, const VectorXd& vector);

}  // namespace nostra
