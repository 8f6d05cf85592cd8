// With every direction and the response fixed, regression is convex. Two ways to solve it.
#pragma once

#include "solve/convergence.hpp"

namespace nostra {

// Each solve starts from the last. A clone lets a search try a pattern and come back.
class Solver {
 public:
  virtual ~Solver() = default;
  virtual std::unique_ptr<Solver> clone() const = 0;

  // `directions` has 1, -1 or kUnconstrained for each predictor. Takes its work from `budget`.
  // Returns false if it stopped short: out of budget, or with no hope of beating `rival`.
  virtual bool solve(std::span<const int> directions, double rival, double& budget) = 0;

  virtual double loss() const = 0;
  virtual VectorXd coefficients() const = 0;

  // The same fit. Where the solver can tell, collinear terms share what they have in common.
  virtual VectorXd final_coefficients() const { return coefficients(); }
};

// Whether direct_solver() applies, and is the faster.
bool solves_directly(const Backfitter& backfitter);

// One sign-constrained least-squares problem in all the coefficients, on the cross-products.
std::unique_ptr<Solver> direct_solver(const Backfitter& backfitter);

// Sweeps the backfitter, which it leaves at whichever solution it reached last.
std::unique_ptr<Solver> sweeping_solver(Backfitter& backfitter, const Stopping& stopping);

// The largest number of coefficients that are solved for directly.
constexpr Index kMostDirect = 1200;

}  // namespace nostra
