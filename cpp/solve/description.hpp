// A fitted component, split into weights and standardised transformations.
#pragma once

#include "solve/backfitter.hpp"

namespace nostra {

// Per variable: the term's standard deviation, negative if it falls along an ordered variable.
VectorXd signed_weights(const Sample& sample, std::span<const Variable> variables,
                        const VectorXd& c);

// Each term's free parameters, after ties. One that vanishes has none.
std::vector<Index> degrees_of_freedom(const Sample& sample, std::span<const Variable> variables,
                                      const VectorXd& c);

struct Description {
  VectorXd weights;
  // Coefficients of variance 1. Where a term vanishes, an ordered variable's is its line.
  VectorXd transformations;
  VectorXd originals;              // the same for the variables before scaling
  VectorXd correlations;           // of each transformation with the component's target
  std::vector<Index> df, most_df;  // after ties, and without any
};

// The target is the sum of the terms in `target`.
Description describe(const Sample& sample, std::span<const Variable> variables, const VectorXd& c,
                     const VectorXd& target);

// The standard deviation of a numeric response, in its own units; 1 for a transformed one.
double response_unit(const Sample& sample, Index term, const VectorXd& c);

// The residual that is the sum of all the terms in c.
std::unique_ptr<Residual> sum_of_terms(const Sample& sample, const VectorXd& c);

// The mean square, on held-out rows, of a sum of terms that is centred on the training rows.
class HeldOutError {
 public:
  HeldOutError(const Sample& training, const Sample& held_out);

  // Quick when c differs from the last one in few terms.
  double operator()(const VectorXd& c);

 private:
  const Sample& held_out_;
  std::unique_ptr<Residual> residual_;
  VectorXd last_, mean_shifts_;
};

}  // namespace nostra
