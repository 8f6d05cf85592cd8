// The search among patterns of directions, for any Solver of a convex problem.
#pragma once

#include "solve/solver.hpp"

namespace nostra {

// Budgets are counted in operations, so that results repeat. Each is a fraction of a second.
constexpr double kProofBudget = 4e8;
constexpr double kFlipBudget = 4e9;

// Losses, on a response of variance 1, that differ by less than this are equal.
constexpr double kEqualLoss = 1e-12;

// A term as the search sees it. `all` stands for a solver's coefficients.
struct Directed {
  const Moments* moments;
  Index offset;        // of its own coefficients
  int direction;       // in the current pattern
  bool open;           // whether the search may choose the direction
  bool tried = false;  // whether turning it alone is known to gain nothing

  double variance(const VectorXd& all) const { return moments->variance(&all[offset]); }
  bool is_monotone(const VectorXd& all) const;
};

class DirectionSearch {
 public:
  DirectionSearch(std::vector<Directed> terms, std::unique_ptr<Solver> solver);

  const Solver& best() const { return *best_; }
  bool has_choices() const { return !open_.empty(); }

  // The best pattern that flipping has found.
  const std::vector<int>& pattern() const { return pattern_; }

  void solve_first_pattern();

  // Goes round the terms, weakest first, until none gains by turning.
  void flip(double budget);

  // Branch and bound. Returns whether it finished.
  bool prove(double budget);

 private:
  bool explore(std::unique_ptr<Solver> node, std::vector<int>& partial, double& budget);

  std::vector<Directed> terms_;
  std::unique_ptr<Solver> best_;
  std::vector<Index> open_;
  std::vector<int> pattern_;
};

}  // namespace nostra
