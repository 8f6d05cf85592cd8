// Additive components chosen by cross-validation.
//
// Every fold grows three models: from lines, from curves and from steps. The held-out error, pooled
// over the folds, decides when each stops and how they are mixed. The result averages the folds.
#pragma once

#include "solve/components.hpp"
#include "support/interrupt.hpp"

namespace nostra {

using Fold = std::pair<const Sample*, const Sample*>;  // training and held-out rows

struct Boosted {
  Fit fit;       // with components from coarse to fine
  double error;  // the folds' held-out mean square, on a response of variance 1
};

// Fits the variables of the schedule's one component. All the samples must have one layout.
Boosted boost(const Sample& whole, const std::vector<Fold>& folds, const Schedule& schedule,
              const Report& report);

}  // namespace nostra
