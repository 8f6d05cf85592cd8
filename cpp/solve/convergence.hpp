// Sweeps to the optimum. Plain backfitting crawls when predictors are correlated, so each sweep
// starts from an extrapolation of the last few.
#pragma once

#include "solve/backfitter.hpp"

namespace nostra {

struct Stopping {
  double tolerance = 1e-10;  // on each variable's distance from its own optimum
  Index max_sweeps = 10000;
  double max_operations = INFINITY;  // compared with the backfitter's running count
  double rival = INFINITY;           // give up once the loss seems unable to fall below this
};

struct Progress {
  Index sweeps = 0;
  bool converged = false;
};

Progress converge(Backfitter& backfitter, const Stopping& stopping, bool with_response = false);

}  // namespace nostra
