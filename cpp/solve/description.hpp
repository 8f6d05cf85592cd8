// A fitted component, split into weights and standardised transformations.
#pragma once

#include "objective/squared_error.hpp"
#include "solve/backfitter.hpp"

namespace nostra {

// Per variable: the term's standard deviation, negative if the term falls along an ordered
// variable, or from the first to the second of two categories.
VectorXd signed_weights(const Sample& sample, std::span<const Variable> variables,
                        const VectorXd& c);

// Each term's free parameters, after ties. One that vanishes has none.
std::vector<Index> degrees_of_freedom(const Sample& sample, std::span<const Variable> variables,
                                      const VectorXd& c);

// Divides each variable's term by its weight. One that vanishes becomes its line, if it has one,
// and any other term of the layout becomes 0.
void standardise(const Sample& sample, std::span<const Variable> variables, const VectorXd& weights,
                 VectorXd& c);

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

}  // namespace nostra
