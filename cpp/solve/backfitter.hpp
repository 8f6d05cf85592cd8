// The sweep: each variable in turn takes the projection of its partial residual, (5) to (7).
#pragma once

#include <optional>

#include "design/sample.hpp"
#include "objective/penalty.hpp"
#include "scaling/projection.hpp"

namespace nostra {

// One predictor as the solver sees it: its term, its shape constraint and its direction.
struct Variable {
  Index term = 0;
  Shape shape = Shape::free;
  int direction = kUnconstrained;
};

inline std::vector<Index> terms_of(std::span<const Variable> variables) {
  std::vector<Index> terms;
  for (const Variable& variable : variables) terms.push_back(variable.term);
  return terms;
}

// Invariant: the residual is what it was at construction, minus the terms in coefficients().
//
// The backfitter may also hold a response, as the variable after the predictors. The response is
// kept at variance 1, with its sign reversed, so that its update is the same projection as theirs.
class Backfitter {
 public:
  Backfitter(const Sample& sample, Residual& residual, std::vector<Variable> predictors,
             std::optional<Variable> response = {});

  const Sample& sample() const { return sample_; }
  const Residual& residual() const { return residual_; }
  Index predictors() const { return predictors_; }
  bool transforms_response() const {
    return std::ssize(variables_) > predictors_ && variables_.back().shape != Shape::linear;
  }
  const Variable& variable(Index v) const { return variables_[v]; }
  const Moments& moments(Index v) const { return sample_.moments(variables_[v].term); }
  Index offset(Index v) const { return sample_.layout().offset(variables_[v].term); }

  // The coefficients of every term in the layout. Terms that are not variables here stay 0.
  const VectorXd& coefficients() const { return coefficients_; }
  bool is_zero(Index v) const { return zero_[v]; }
  double weight(Index v) const { return std::sqrt(moments(v).variance(&coefficients_[offset(v)])); }

  // The direction that the variable must take, and the one that it last took.
  void demand(Index v, int direction) { demanded_[v] = direction; }
  int demanded(Index v) const { return demanded_[v]; }
  int taken(Index v) const { return taken_[v]; }

  // Finds the variable's best coefficients given the others. Returns the standard deviation of
  // the change, which is 0 exactly where the variable meets its conditions for optimality.
  double propose(Index v);

  // Moves the variable, which must be the last proposed, this fraction of the way.
  void accept(Index v, double fraction = 1);

  // Updates the variables in turn, and returns the largest change.
  double sweep(std::span<const Index> visit);

  void assign(Index v, const double* c);
  void assign_predictors(const VectorXd& all);

  // The variance of the residual plus twice the penalty, on these variables only if given.
  double loss(std::span<const Index> penalised) const;
  double loss() const { return loss(all_predictors_); }

  const std::vector<Index>& all_predictors() const { return all_predictors_; }

  Penalty penalty;
  double operations = 0;

 private:
  const Sample& sample_;
  Residual& residual_;
  std::vector<Variable> variables_;
  Index predictors_;
  std::vector<Index> all_predictors_;
  std::vector<std::unique_ptr<Projection>> projections_;
  std::vector<int> demanded_, taken_;
  std::vector<char> zero_;
  std::vector<double> costs_;
  VectorXd coefficients_, products_, proposal_, change_;
  double next_check_ = 0;
};

}  // namespace nostra
