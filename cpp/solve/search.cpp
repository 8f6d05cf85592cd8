#include "solve/search.hpp"

#include <algorithm>

#include "support/interrupt.hpp"

namespace nostra {
namespace {

// Budgets are counted in operations, so that results repeat. Each is a fraction of a second.
constexpr double kProofBudget = 4e8;
constexpr double kFlipBudget = 4e9;

// Losses, on a response of variance 1, that differ by less than this are equal.
constexpr double kEqualLoss = 1e-12;

class DirectionSearch {
 public:
  // The backfitter's last sweep gives the first pattern.
  DirectionSearch(const Backfitter& backfitter, std::unique_ptr<Solver> solver)
      : backfitter_(backfitter), best_(std::move(solver)) {
    for (Index v = 0; v < backfitter.predictors(); ++v) {
      const int demanded = backfitter.variable(v).direction;
      if (demanded == kEitherDirection) open_.push_back(v);
      pattern_.push_back(demanded == kEitherDirection ? backfitter.taken(v) : demanded);
    }
  }

  const Solver& best() const { return *best_; }
  bool has_choices() const { return !open_.empty(); }

  void solve_first_pattern() {
    double budget = INFINITY;
    best_->solve(pattern_, INFINITY, budget);
  }

  // Goes round the variables, weakest first, until none gains by turning.
  void flip(double budget) {
    std::vector<Index> order = open_;
    // A lasso term at 0 has been tried both ways by the last sweep.
    if (backfitter_.penalty.lasso > 0)
      std::erase_if(order, [&](Index v) { return backfitter_.is_zero(v); });
    const VectorXd c = best_->coefficients();
    std::vector<double> strengths(pattern_.size());
    for (const Index v : order) strengths[v] = variance(v, c);
    std::stable_sort(order.begin(), order.end(),
                     [&](Index a, Index b) { return strengths[a] < strengths[b]; });
    for (std::size_t turn = 0, failures = 0; failures < order.size() && budget > 0; ++turn) {
      int& direction = pattern_[order[turn % order.size()]];
      direction = -direction;
      auto trial = best_->clone();
      trial->solve(pattern_, best_->loss(), budget);
      if (trial->loss() < best_->loss() - kEqualLoss) {
        best_ = std::move(trial);
        failures = 1;
      } else {
        direction = -direction;
        ++failures;
      }
    }
  }

  // Branch and bound. Returns whether it finished.
  bool prove(double budget) {
    std::vector<int> partial = pattern_;
    for (const Index v : open_) partial[v] = kUnconstrained;
    return explore(best_->clone(), partial, budget);
  }

 private:
  // With the undecided variables unconstrained, the loss bounds that of every pattern below.
  bool explore(std::unique_ptr<Solver> node, std::vector<int>& partial, double& budget) {
    check_interrupt();
    if (budget <= 0 || !node->solve(partial, INFINITY, budget)) return false;
    if (node->loss() >= best_->loss() - kEqualLoss) return true;
    // The strongest variable that is not yet monotone: one of its directions is soon ruled out.
    const VectorXd c = node->coefficients();
    Index branch = -1;
    double strongest = -1;
    for (const Index v : open_) {
      if (partial[v] != kUnconstrained || is_monotone(v, c)) continue;
      if (const double strength = variance(v, c); strength > strongest)
        strongest = strength, branch = v;
    }
    if (branch < 0) {
      best_ = std::move(node);
      return true;
    }
    for (const int direction : {pattern_[branch], -pattern_[branch]}) {
      partial[branch] = direction;
      if (!explore(node->clone(), partial, budget)) return false;
    }
    partial[branch] = kUnconstrained;
    return true;
  }

  double variance(Index v, const VectorXd& c) const {
    return backfitter_.moments(v).variance(&c[backfitter_.offset(v)]);
  }

  bool is_monotone(Index v, const VectorXd& all) const {
    const Moments& own = backfitter_.moments(v);
    const bool is_steps = own.basis().kind == Basis::Kind::steps;
    const double* c = &all[backfitter_.offset(v)];
    bool rises = false, falls = false;
    for (Index i = own.basis().apart(), previous = -1; i < own.size(); ++i) {
      if (is_steps && own.means()[i] == 0) continue;
      if (previous >= 0) rises |= c[i] > c[previous], falls |= c[i] < c[previous];
      previous = i;
    }
    return !(rises && falls);
  }

  const Backfitter& backfitter_;
  std::unique_ptr<Solver> best_;
  std::vector<Index> open_;  // the variables whose direction is free
  std::vector<int> pattern_;
};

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
      backfitter, direct ? direct_solver(backfitter) : sweeping_solver(backfitter, stopping));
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
