// Additive prediction components (17). A regression is a schedule of one converged component.
#pragma once

#include "solve/search.hpp"

namespace nostra {

struct Component {
  std::vector<Variable> variables;
  std::optional<Index> sweeps;  // none means until convergence
};

struct Schedule {
  Variable response;
  std::vector<Component> components;
  Penalty penalty;
  double learning_rate = 1;
  Search search = Search::automatic;
  Stopping stopping;
};

// Each vector has the coefficients of the whole layout, on the scale of a response of variance 1.
struct Fit {
  // The response's sign is reversed, so the terms of all the vectors sum to minus the residual.
  VectorXd response;
  std::vector<VectorXd> components;
  std::vector<double> losses;  // the variance of the residual after each component
  Index sweeps = 0;
  bool converged = true, proven = true;

  VectorXd total() const;
};

Fit fit_schedule(const Sample& sample, const Schedule& schedule);

// Settles what the sample leaves open in these variables' coefficients; see complete().
void complete_all(const Sample& sample, std::span<const Variable> variables, VectorXd& c);

}  // namespace nostra
