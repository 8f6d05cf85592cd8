#include "solve/path.hpp"

#include "design/curves.hpp"
#include "solve/description.hpp"

namespace nostra {
namespace {

struct Steepest {
  Index variable = 0;
  double distance = 0;
};

Steepest steepest(Backfitter& backfitter) {
  Steepest best;
  for (Index v = 0; v < backfitter.predictors(); ++v) {
    if (const double distance = backfitter.propose(v); distance > best.distance)
      best = {v, distance};
  }
  return best;
}

void advance_stagewise(Backfitter& backfitter, double step, double threshold) {
  const Index response[] = {backfitter.predictors()};
  for (Steepest best; (best = steepest(backfitter)).distance > threshold;) {
    backfitter.propose(best.variable);
    backfitter.accept(best.variable, std::min(1.0, step / best.distance));
    // Mixtures of curves stay monotone only if they all run the same way.
    if (backfitter.demanded(best.variable) == kEitherDirection) {
      backfitter.demand(best.variable, backfitter.taken(best.variable));
    }
    if (backfitter.transforms_response()) backfitter.sweep(response);
  }
}

}  // namespace

double largest_penalty(const Sample& sample, const Schedule& schedule) {
  const std::unique_ptr<Residual> residual = sample.residual();
  Backfitter backfitter(sample, *residual, schedule.components.at(0).variables, schedule.response);
  return steepest(backfitter).distance;
}

Path trace_path(const Sample& sample, const Schedule& schedule, std::span<const Penalty> penalties,
                double step, const Sample* held_out, const Report& report) {
  std::vector<Variable> variables = schedule.components.at(0).variables;
  const std::unique_ptr<Residual> residual = sample.residual();
  Backfitter backfitter(sample, *residual, variables, schedule.response);
  const Index count = std::ssize(penalties);
  Path path{MatrixXd(variables.size(), held_out ? 0 : count), VectorXd(count),
            VectorXd(held_out ? count : 0)};
  std::optional<HeldOutError> error;
  if (held_out) error.emplace(sample, *held_out);
  for (Index k = 0; k < count; ++k) {
    if (step > 0) {
      advance_stagewise(backfitter, step, std::max(penalties[k].lasso * (1 + 1e-9), 1e-7));
    } else {
      backfitter.penalty = penalties[k];
      path.converged &= optimise(backfitter, Search::local, schedule.stopping).progress.converged;
    }
    if (report) report();
    path.losses[k] = residual->variance();
    VectorXd c = backfitter.coefficients();
    if (!held_out) {
      path.weights.col(k) = signed_weights(sample, variables, c);
      continue;
    }
    variables.clear();
    for (Index v = 0; v <= backfitter.predictors(); ++v) {
      if (!backfitter.is_zero(v)) variables.push_back(backfitter.variable(v));
    }
    complete_all(sample, variables, c);
    path.errors[k] = (*error)(c)*std::pow(response_unit(sample, schedule.response.term, c), 2);
  }
  return path;
}

std::vector<std::pair<double, double>> validate(const Sample& training,
                                                const std::vector<const Schedule*>& schedules,
                                                const Design& design,
                                                const double* training_weights,
                                                const Rows& held_out) {
  const Index count = held_out.count();
  MatrixXd values(count, design.layout->terms());
  std::vector<Column> columns;
  for (Index term = 0; term < values.cols(); ++term) {
    design.columns[term].read(0, count, &values(0, term), held_out.index());
    columns.push_back({reinterpret_cast<const char*>(&values(0, term)), count, sizeof(double)});
  }
  std::vector<std::pair<double, double>> errors;
  for (const Schedule* schedule : schedules) {
    const Fit fit = fit_schedule(training, *schedule);
    const VectorXd total = fit.total();
    std::vector<Index> terms;
    for (Index term = 0; term < values.cols(); ++term) {
      const Layout& layout = training.layout();
      if (!total.segment(layout.offset(term), layout.size(term)).isZero(0)) terms.push_back(term);
    }
    const Curves curves = curves_of(training, terms, total, design.columns, training_weights);
    const VectorXd squares = sum_curves(curves, columns).cwiseAbs2();
    const double sum =
        held_out.weights() ? dot(squares.data(), held_out.weights(), count) : squares.sum();
    const double variance =
        std::pow(response_unit(training, schedule->response.term, fit.response), 2);
    errors.emplace_back(fit.losses.back() * variance, sum / held_out.total_weight() * variance);
  }
  return errors;
}

}  // namespace nostra
