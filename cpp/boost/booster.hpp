// A model grown by many small sweeps, each from the residual of those before it (section 5).
#pragma once

#include "boost/tuning.hpp"
#include "solve/backfitter.hpp"

namespace nostra {

class Booster {
 public:
  // `start` holds the coefficients to grow from, over the whole layout. It joins the first
  // component, and the response's part of it is ignored.
  Booster(const Sample& sample, const std::vector<Variable>& variables, Variable response,
          std::span<const Candidate> candidates, const VectorXd& start);

  // Updates, best first, the variables that have nearly as much to gain as the best.
  void sweep();

  // A column of coefficients per component. The first column also holds the response's, with its
  // sign reversed, so that the terms of all the columns sum to minus the residual.
  MatrixXd components() const;

 private:
  // One weak fit that a variable may take. Its merit is its gain over its cost.
  struct Option {
    std::unique_ptr<Smoother> smoother;
    double cost;
    Index component;
  };

  double propose(Index v);
  void constrain_candidate(Index v);

  std::unique_ptr<Residual> residual_;
  Backfitter backfitter_;
  std::vector<std::vector<Option>> options_;
  std::vector<std::unique_ptr<Projection>> constraints_;  // for monotone variables
  MatrixXd components_;
  VectorXd products_, candidate_, best_;  // room for one variable's proposals
  Index best_component_ = 0;
};

// Moves c to the nearest monotone coefficients, and returns their direction.
int make_monotone(const Moments& moments, Projection& projection, int direction, double* c);

}  // namespace nostra
