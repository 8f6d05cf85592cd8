// The COSA algorithm: weights and neighbours in turn, while eta rises.
#pragma once

#include <functional>
#include <vector>

#include "cosa/neighbors.hpp"
#include "cosa/objects.hpp"

namespace nostra::cosa {

struct Settings {
  double lambda = 0.2, relax = 0.1;
  int neighbor_count = 1, step_count = 100;
  bool whole = false;

  Metric metric_after(int step) const { return {lambda * (1 + relax * step), whole}; }
};

// Runs the whole path, leaving the last weights in `objects` and the n x n distances in
// `distances`. Calls after_step(), if given, on this thread.
Work run_path(Objects& objects, const Settings& settings, double* distances,
              const std::function<void()>& after_step = {});

// Writes a row of distances to the first `known` objects for each later one, a newcomer, at the
// last eta. The newcomer keeps its equal weights, so the known objects' weights choose the
// attributes. Weights learned from its neighbours would only confirm them, right or wrong.
void place_newcomers(const Objects& objects, Index known, const Settings& settings,
                     double* distances);

}  // namespace nostra::cosa
