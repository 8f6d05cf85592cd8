// The best pattern of directions for the monotone variables. Each pattern has its own optimum.
#pragma once

#include "solve/solver.hpp"

namespace nostra {

// Flip directions while that helps; then also prove the result, under a budget or at any cost.
enum class Search { local, automatic, exact };

struct Optimum {
  Progress progress;
  bool proven = false;  // no other pattern fits better
};

// Takes the backfitter's predictors, and its response if transformed, to their optimum.
Optimum optimise(Backfitter& backfitter, Search search, const Stopping& stopping);

}  // namespace nostra
