#include "solve/search.hpp"

#include "solve/directions.hpp"

namespace nostra {
namespace {

// The backfitter's last sweep gives the first pattern.
std::vector<Directed> directed_terms(const Backfitter& backfitter) {
  std::vector<Directed> terms;
  for (Index v = 0; v < backfitter.predictors(); ++v) {
    const bool open = backfitter.variable(v).direction == kEitherDirection;
    // A lasso term at 0 has been tried both ways by that sweep.
    const bool tried = backfitter.penalty.lasso > 0 && backfitter.is_zero(v);
    terms.push_back({&backfitter.moments(v), backfitter.offset(v),
                     open ? backfitter.taken(v) : backfitter.variable(v).direction, open, tried});
  }
  return terms;
}

Optimum optimise_predictors(Backfitter& backfitter, Search search, const Stopping& stopping) {
  Optimum optimum{{1, true}, true};
  if (backfitter.predictors() == 1) {  // its projection is exact, and tries both directions
    backfitter.sweep(backfitter.all_predictors());
    return optimum;
  }
  const bool direct = solves_directly(backfitter);
  if (direct) {
    for (int sweep = 0; sweep < 3; ++sweep) backfitter.sweep(backfitter.all_predictors());
  } else {
    optimum.progress = converge(backfitter, stopping);
  }
  DirectionSearch directions(
      directed_terms(backfitter),
      direct ? direct_solver(backfitter) : sweeping_solver(backfitter, stopping));
  if (direct) directions.solve_first_pattern();
  const double first_loss = directions.best().loss();
  if (directions.has_choices()) {
    const bool exact = search == Search::exact;
    directions.flip(exact || direct ? INFINITY : kFlipBudget);
    optimum.proven = search != Search::local && directions.prove(exact ? INFINITY : kProofBudget);
  }
  backfitter.assign_predictors(directions.best().final_coefficients());
  // Sharing among terms that are only nearly collinear may cost fit.
  if (!(backfitter.loss() < directions.best().loss() + 1e-9))
    backfitter.assign_predictors(directions.best().coefficients());
  if (!direct && directions.best().loss() < first_loss)
    optimum.progress = converge(backfitter, stopping);
  optimum.proven &= optimum.progress.converged;
  return optimum;
}

}  // namespace

Optimum optimise(Backfitter& backfitter, Search search, const Stopping& stopping) {
  Optimum optimum = optimise_predictors(backfitter, search, stopping);
  if (!backfitter.transforms_response()) return optimum;
  // Starting from the best linear response, every step lowers the loss. A new response may favour
  // other directions, so the two alternate.
  double loss;
  do {
    optimum = {converge(backfitter, stopping, true), false};
    loss = backfitter.loss();
    const VectorXd reached = backfitter.coefficients();
    optimise_predictors(backfitter, search, stopping);
    if (backfitter.loss() > loss + kEqualLoss) backfitter.assign_predictors(reached);
  } while (optimum.progress.converged && backfitter.loss() < loss - 1e-9);
  return optimum;
}

}  // namespace nostra
