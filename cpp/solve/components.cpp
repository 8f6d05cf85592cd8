#include "solve/components.hpp"

#include <numeric>

#include "scaling/completion.hpp"
#include "scaling/normal_equations.hpp"

namespace nostra {
namespace {

// The joint least-squares fit on the ordered predictors, taken linearly. Nominal ones stay at 0,
// so that nothing depends on how their categories are coded.
void start_linearly(Backfitter& backfitter) {
  std::vector<Index> members, terms;
  std::vector<double> target;
  VectorXd lines = VectorXd::Zero(backfitter.coefficients().size()), products;
  for (Index v = 0; v < backfitter.predictors(); ++v) {
    const Moments& own = backfitter.moments(v);
    if (!own.basis().ordered) continue;
    members.push_back(v);
    terms.push_back(backfitter.variable(v).term);
    lines.segment(backfitter.offset(v), own.size()) = own.line();
    products.resize(own.size());
    backfitter.residual().products(terms.back(), products.data());
    target.push_back(own.line().dot(products));
  }
  const Index count = std::ssize(members);
  if (count == 0) return;
  LeastSquares problem(backfitter.sample().covariances(terms, lines),
                       VectorXd::Constant(count, 0.5));
  problem.admit_free();
  problem.solve_for(target.data());
  std::vector<Index> each(count + 1);
  std::iota(each.begin(), each.end(), 0);
  const VectorXd slopes = problem.shared_solution(std::span(each).first(count), each);
  for (Index k = 0; k < count; ++k) {
    backfitter.assign(members[k],
                      VectorXd(slopes[k] * backfitter.moments(members[k]).line()).data());
  }
}

// A free response correlates positively with y, unless a fixed direction has decided its sign.
void orient_response(Backfitter& backfitter) {
  const Index last = backfitter.predictors();
  for (Index v = 0; v < last; ++v) {
    if (std::abs(backfitter.variable(v).direction) == 1) return;
  }
  const VectorXd reversed = -backfitter.coefficients();
  const Moments& own = backfitter.moments(last);
  if (own.covariance(own.line().data(), &reversed[backfitter.offset(last)]) >= 0) return;
  for (Index v = 0; v <= last; ++v) backfitter.assign(v, &reversed[backfitter.offset(v)]);
}

}  // namespace

VectorXd Fit::total() const {
  VectorXd sum = response;
  for (const VectorXd& component : components) sum += component;
  return sum;
}

void complete_all(const Sample& sample, std::span<const Variable> variables, VectorXd& c) {
  for (const Variable& variable : variables) {
    complete(sample.moments(variable.term), variable.shape,
             &c[sample.layout().offset(variable.term)]);
  }
}

Fit fit_schedule(const Sample& sample, const Schedule& schedule) {
  const std::unique_ptr<Residual> residual = sample.residual();
  Fit fit;
  for (const Component& component : schedule.components) {
    const bool is_first = fit.components.empty();
    Backfitter backfitter(sample, *residual, component.variables,
                          is_first ? std::optional(schedule.response) : std::nullopt);
    backfitter.penalty = schedule.penalty;
    if (schedule.penalty.is_zero() && schedule.learning_rate == 1 &&
        backfitter.predictors() < sample.distinct_rows()) {
      start_linearly(backfitter);
    }
    if (component.sweeps) {
      std::vector<Index> visit = backfitter.all_predictors();
      if (backfitter.transforms_response()) visit.push_back(backfitter.predictors());
      for (Index sweep = 0; sweep < *component.sweeps; ++sweep) backfitter.sweep(visit);
      fit.sweeps += *component.sweeps;
      fit.proven = false;
    } else {
      const Optimum optimum = optimise(backfitter, schedule.search, schedule.stopping);
      fit.sweeps += optimum.progress.sweeps;
      fit.converged &= optimum.progress.converged;
      fit.proven &= optimum.proven;
    }
    if (backfitter.transforms_response()) orient_response(backfitter);
    if (schedule.learning_rate != 1) {
      backfitter.assign_predictors(schedule.learning_rate * backfitter.coefficients());
    }

    VectorXd& c = fit.components.emplace_back(backfitter.coefficients());
    if (is_first) {
      const Index offset = backfitter.offset(backfitter.predictors());
      const Index size = backfitter.moments(backfitter.predictors()).size();
      fit.response.setZero(c.size());
      fit.response.segment(offset, size).swap(c.segment(offset, size));
      complete_all(sample, {&schedule.response, 1}, fit.response);
    }
    complete_all(sample, component.variables, c);
    fit.losses.push_back(residual->variance());
  }
  return fit;
}

}  // namespace nostra
