// The sweep: each variable in turn takes the projection of its partial residual, (5) to (7).
#pragma once

#include <optional>

#include "design/sample.hpp"
#include "scaling/projection.hpp"

namespace nostra {

// A term at a level.
struct Variable {
  Index term = 0;
  Shape shape = Shape::free;
  int direction = kUnconstrained;
};

// lasso * sum|w| + ridge * sum(w^2) / 2, where w is a term's standard deviation.
struct Penalty {
  double lasso = 0, ridge = 0;

  bool is_zero() const { return lasso == 0 && ridge == 0; }
  double of(double weight) const { return weight * (lasso + ridge * weight / 2); }
  double shrunk(double weight) const { return std::max(weight - lasso, 0.0) / (1 + ridge); }
};

// Invariant: the residual is what it was at construction, minus the terms in coefficients().
//
// A response is a last variable, held at variance 1 and stored with its sign reversed. Its update
// is then the same projection as a predictor's.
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

  // Of every term in the layout.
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
