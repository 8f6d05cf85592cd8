// Additive components chosen by cross-validation. Each is a sum of many small sweeps at some
// resolutions, run in all the folds side by side for as long as their held-out error falls.
#pragma once

#include "regression/components.hpp"
#include "scaling/smoothers.hpp"

namespace nostra {

struct Fold {
  const Sample *training, *held_out;
};

struct BoostingStage {
  std::vector<Resolution> resolutions;
  double rate, threshold;
};

struct Boosted {
  Fit fit;                     // the average of the folds' models, with a component per stage
  std::vector<Index> sweeps;   // per stage
  std::vector<double> errors;  // held out, after each stage, on a response of variance 1
};

// All the samples have one layout. Monotone variables stay monotone in every sum of stages.
Boosted boost(const Sample& whole, std::span<const Fold> folds,
              const std::vector<Variable>& variables, Variable response,
              std::span<const BoostingStage> stages, Index max_sweeps);

}  // namespace nostra
