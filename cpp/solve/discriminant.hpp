// Optimal scoring in several dimensions (section 4): one transformation per predictor, with a
// weight in each dimension.
#pragma once

#include "solve/convergence.hpp"

namespace nostra {

// The covariances of every basis function with each of this term's: layout size by term size.
MatrixXd products_with_term(const Sample& sample, Index term);

// Improves the transformations c by a few sweeps, holding the classes' `scores` (classes by
// dimensions) and the ratios of each variable's `weights` (variables by dimensions).
VectorXd rescale_jointly(const Sample& sample, std::vector<Variable> variables, const VectorXd& c,
                         const MatrixXd& weights, Index class_term, const MatrixXd& scores,
                         Index sweeps);

}  // namespace nostra
