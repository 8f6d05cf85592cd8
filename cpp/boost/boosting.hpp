// Additive components chosen by cross-validation.
//
// Every fold fits a joint ridge regression, and grows three models: from lines, from curves and
// from steps. The held-out error, pooled over the folds, decides where each starts, when it stops
// and how they are mixed. The result averages the folds.
#pragma once

#include "boost/committee.hpp"
#include "boost/detail.hpp"

namespace nostra {

struct Boosted {
  Fit fit;       // with components from coarse to fine
  double error;  // the folds' held-out mean square, on a response of variance 1

  // How each variable (row) of each component (column) goes on past the training range: over one
  // more length of that range it rises by this much, on either side, and then it is flat. Close
  // predictors need this, since their large slopes cancel only while all of them go on.
  MatrixXd rises;

  // A column per fold: the sum of its components, with its response's coefficients as in `fit`.
  MatrixXd folds;
};

// Fits the variables of the schedule's one component. All the samples must have one layout.
Boosted boost(const Sample& whole, const std::vector<Fold>& folds, const Schedule& schedule,
              Detail detail, const Report& report);

}  // namespace nostra
