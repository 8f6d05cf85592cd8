// A family's loss over all the rows, as a function of a model's coefficients.
//
// A point lists the constants (an intercept per output, then the family's thresholds) and then,
// for each output, a coefficient for every function of the layout.
#pragma once

#include <optional>

#include "objective/family.hpp"
#include "objective/features.hpp"

namespace nostra {

// Weighted sums over rows, so those of several sets of rows add up.
struct Derivatives {
  double loss = 0;
  VectorXd gradient;  // shaped like the point

  // The rest is there only if a Hessian was asked for. It covers the constants and then, for each
  // output, the functions of the terms that were named.
  MatrixXd hessian;
  // The variance of the gradient in the first score: as the family expects it, and as observed.
  double expected_variance = 0, observed_variance = 0;
};

// The terms that a Hessian is to cover, or nothing if the gradient will do.
using HessianTerms = std::optional<std::vector<Index>>;

// Each call is one pass over the rows, wherever they are.
using Likelihood = std::function<Derivatives(const VectorXd& point, const HessianTerms& terms)>;

// What is known of each row besides its predictors.
struct Outcomes {
  Column y;
  std::optional<Column> offset;  // added to the score
  std::optional<Column> copies;  // the number of observations that a row stands for, if not 1
};

// The likelihood of rows in memory. It refers to the family, and to the data behind the columns.
class RowLikelihood {
 public:
  // Only the coefficients of `terms` may differ from 0, and only they get a gradient.
  RowLikelihood(const Family& family, Design design, Rows rows, std::span<const Index> terms,
                Outcomes outcomes);
  RowLikelihood(const RowLikelihood&) = delete;

  Derivatives operator()(const VectorXd& point, const HessianTerms& terms) const;

 private:
  class Pass;

  const Family& family_;
  Design design_;
  Rows rows_;
  Outcomes outcomes_;
  std::vector<std::unique_ptr<Features>> features_;
  std::vector<Index> starts_{0};  // of each one's place among all the features
};

}  // namespace nostra
