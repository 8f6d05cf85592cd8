// Ridge regression on the lines and categories of all the variables at once.
//
// Boosting moves one variable at a time, so it crawls where the signal lies in the difference of
// two close predictors. This fit finds such directions, and boosting can start from it.
//
// It sees the sample only through a Residual, and never forms a matrix of covariances. So it suits
// rows and cross-products alike, and any number of predictors or categories.
#pragma once

#include "solve/backfitter.hpp"

namespace nostra {

class JointRidge {
 public:
  // Does all the passes over the sample. A fit for any penalty is cheap afterwards. For `reach`,
  // see clipped_values().
  JointRidge(const Sample& sample, const std::vector<Variable>& variables, Variable response,
             double reach);

  // Coefficients over the whole layout, among them the response's with its sign reversed. A line
  // that runs against a fixed direction is left out.
  VectorXd coefficients(double penalty) const;

  // The fall in the penalised loss, on a response of variance 1.
  double gain(double penalty) const;

 private:
  // One variable's unknowns, scaled to like variances. The shared penalty is on their squares.
  struct Block {
    Variable variable;
    Index start = 0;   // among all the unknowns
    MatrixXd lines;    // ordered: a standardised function per unknown
    VectorXd scales;   // unordered: the coefficient of each category, per unit of its unknown
    double ridge = 0;  // unordered: the noise variance per row, over that of the categories

    Index size() const { return lines.cols() + scales.size(); }
    VectorXd expand(const VectorXd& unknowns) const;  // to the term's coefficients
  };

  void estimate_ridges(Residual& residual);
  VectorXd products(const Residual& residual) const;
  VectorXd multiply(const VectorXd& unknowns) const;
  void tridiagonalise(VectorXd target);
  VectorXd solve(double penalty) const;

  const Sample& sample_;
  std::vector<Block> blocks_;
  Index unknowns_ = 0;
  VectorXd response_;

  // Lanczos's orthonormal directions, in which the normal equations are tridiagonal. The
  // right-hand side is lengths_[0] times the first, and lengths_[k] joins k - 1 to k.
  std::vector<VectorXd> directions_;
  std::vector<double> diagonal_, lengths_;
};

// Whether a finite reach would change the variable's line.
bool has_far_values(const Sample& sample, const Variable& variable);

}  // namespace nostra
