// Optimal scoring in several dimensions (section 4). Each class gets a score in each dimension, and
// the predictors get the transformations that best predict those scores.
#pragma once

#include "solve/convergence.hpp"

namespace nostra {

// The covariances of every basis function with each of this term's: layout size by term size.
MatrixXd products_with_term(const Sample& sample, Index term);

struct Scoring {
  MatrixXd coefficients;  // of the predictors' terms, a column per dimension
  MatrixXd class_scores;  // classes by dimensions, with mean 0 and variance 1
  Progress progress;
};

// A `single` variable has one transformation, and a weight in each dimension. A `multiple` one is
// nominal, and has a transformation in each. From the linear solution, exact scores and weights
// alternate with a few sweeps, until the summed R^2 gains less than a hundredth of the tolerance.
Scoring score_classes(const Sample& sample, const std::vector<Variable>& single,
                      const std::vector<Variable>& multiple, Index class_term, Index dimensions,
                      const Stopping& stopping);

}  // namespace nostra
