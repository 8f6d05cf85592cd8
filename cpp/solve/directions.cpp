#include "solve/directions.hpp"

#include <algorithm>

#include "support/interrupt.hpp"

namespace nostra {

bool Directed::is_monotone(const VectorXd& all) const {
  const bool is_steps = moments->basis().kind == Basis::Kind::steps;
  const double* c = &all[offset];
  bool rises = false, falls = false;
  for (Index i = moments->basis().apart(), previous = -1; i < moments->size(); ++i) {
    if (is_steps && moments->means()[i] == 0) continue;
    if (previous >= 0) rises |= c[i] > c[previous], falls |= c[i] < c[previous];
    previous = i;
  }
  return !(rises && falls);
}

DirectionSearch::DirectionSearch(std::vector<Directed> terms, std::unique_ptr<Solver> solver)
    : terms_(std::move(terms)), best_(std::move(solver)) {
  for (const Directed& term : terms_) {
    if (term.open) open_.push_back(std::ssize(pattern_));
    pattern_.push_back(term.direction);
  }
}

void DirectionSearch::solve_first_pattern() {
  double budget = INFINITY;
  best_->solve(pattern_, INFINITY, budget);
}

void DirectionSearch::flip(double budget) {
  std::vector<Index> order = open_;
  std::erase_if(order, [&](Index v) { return terms_[v].tried; });
  const VectorXd c = best_->coefficients();
  std::vector<double> strengths(pattern_.size());
  for (const Index v : order) strengths[v] = terms_[v].variance(c);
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

bool DirectionSearch::prove(double budget) {
  std::vector<int> partial = pattern_;
  for (const Index v : open_) partial[v] = kUnconstrained;
  return explore(best_->clone(), partial, budget);
}

// With the undecided terms unconstrained, the loss bounds that of every pattern below.
bool DirectionSearch::explore(std::unique_ptr<Solver> node, std::vector<int>& partial,
                              double& budget) {
  check_interrupt();
  if (budget <= 0 || !node->solve(partial, INFINITY, budget)) return false;
  if (node->loss() >= best_->loss() - kEqualLoss) return true;
  // The strongest term that is not yet monotone: one of its directions is soon ruled out.
  const VectorXd c = node->coefficients();
  Index branch = -1;
  double strongest = -1;
  for (const Index v : open_) {
    if (partial[v] != kUnconstrained || terms_[v].is_monotone(c)) continue;
    if (const double strength = terms_[v].variance(c); strength > strongest)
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

}  // namespace nostra
