// Series of fits to one sample, scored on held-out rows: one model along a falling penalty, or
// several models side by side.
#pragma once

#include "solve/components.hpp"
#include "support/interrupt.hpp"

namespace nostra {

struct Path {
  MatrixXd weights;  // variables by penalties
  VectorXd losses;   // the variance of the residual
  VectorXd errors;   // the mean square on held-out rows: in y's units, unless y is transformed
  bool converged = true;
};

// The smallest lasso penalty at which every term of the schedule's one component vanishes.
double largest_penalty(const Sample& sample, const Schedule& schedule);

// Each solution starts from the last. With a positive `step`, the path is forward stagewise: the
// best predictor moves by that much, until none is further from its optimum than the penalty.
Path trace_path(const Sample& sample, const Schedule& schedule, std::span<const Penalty> penalties,
                double step, const Sample* held_out, const Report& report);

// Fits each schedule to `training`, the sample of the design's rows under `training_weights`.
// Returns the mean squared errors, in y's units, there and in the `held_out` rows of the same
// design.
std::vector<std::pair<double, double>> validate(const Sample& training,
                                                const std::vector<const Schedule*>& schedules,
                                                const Design& design,
                                                const double* training_weights,
                                                const Rows& held_out);

}  // namespace nostra
