// A model grown by many small sweeps, each from the residual of those before it (section 5).
#pragma once

#include "scaling/smoothers.hpp"
#include "solve/backfitter.hpp"

namespace nostra {

// The updates are kept apart by resolution, as this many components from coarse to fine.
constexpr Index kResolutions = 3;

struct Candidate {
  Resolution resolution;
  Index component;
};

class Booster {
 public:
  Booster(const Sample& sample, const std::vector<Variable>& variables, Variable response,
          std::span<const Candidate> candidates);

  // Updates, best first, the variables that have nearly as much to gain as the best.
  void sweep();

  // A column of coefficients per component. The first also has the response's, sign reversed.
  MatrixXd components() const;

 private:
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
  VectorXd products_, candidate_, best_;
  Index best_component_ = 0;
};

// Moves c to the nearest monotone coefficients, and returns their direction.
int make_monotone(const Moments& moments, Projection& projection, int direction, double* c);

}  // namespace nostra
