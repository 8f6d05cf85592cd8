// Least squares with a sign constraint on any unknown: Lawson and Hanson's method, warm-started.
#pragma once

#include <cmath>
#include <stdexcept>
#include <vector>

#include "scaling/linear.hpp"
#include "support/interrupt.hpp"

namespace nostra {

// `System` holds columns of unit length, and a factorisation of the passive ones. It offers
//   bool append(i, passive, least)  add column i, if the passive ones leave more than that of it
//   void remove(position)
//   void solve(passive, z)       the least-squares solution on the passive columns
//   double descent(passive, x, g)  minus the gradient; returns the size of its rounding error
// Invariant: x is feasible, and is 0 outside the passive set.
template <class System>
class ActiveSet {
 public:
  ActiveSet(System system, Index size)
      : system_(std::move(system)),
        signs_(size, 0),
        is_passive_(size, false),
        x_(VectorXd::Zero(size)),
        trial_(size),
        descent_(size) {}

  System& system() { return system_; }
  const System& system() const { return system_; }
  const VectorXd& x() const { return x_; }
  const std::vector<Index>& passive() const { return passive_; }
  bool is_passive(Index i) const { return is_passive_[i]; }
  double operations() const { return operations_; }

  // Demands sign * x[i] >= 0. Every unknown starts with sign 0, which is no constraint.
  void constrain(Index i, int sign) {
    signs_[i] = sign;
    if (is_passive_[i] && sign != 0 && sign * x_[i] <= 0) {
      drop(std::find(passive_.begin(), passive_.end(), i) - passive_.begin());
    }
  }

  // Makes the unconstrained unknowns passive at once, which spares solve() a step for each. The
  // nearly dependent ones go last: an early small pivot would magnify the rounding in later ones.
  void admit_free() {
    for (const double least : {1e-3, 1e-7, 0.0}) {
      for (Index i = 0; i < x_.size(); ++i) {
        if (signs_[i] == 0 && !is_passive_[i]) admit(i, least);
      }
    }
  }

  void solve() {
    system_.solve(passive_, trial_.data());
    for (Index step = 0; step < 100 * (x_.size() + 1); ++step) {
      reach_trial();
      if (!admit_steepest()) return;
    }
    throw std::runtime_error("the least-squares problem is too ill-conditioned to solve");
  }

 private:
  // Walks towards the passive solution, dropping each unknown that reaches 0 on the way.
  void reach_trial() {
    for (;;) {
      double fraction = 2;
      Index blocking = -1;
      for (Index k = 0; k < std::ssize(passive_); ++k) {
        const Index i = passive_[k];
        if (signs_[i] * trial_[k] >= 0) continue;
        const double reach = x_[i] / (x_[i] - trial_[k]);
        if (reach < fraction) fraction = reach, blocking = k;
      }
      for (Index k = 0; k < std::ssize(passive_); ++k) {
        double& value = x_[passive_[k]];
        value = blocking < 0 ? trial_[k] : value + fraction * (trial_[k] - value);
        if (signs_[passive_[k]] * value < 0) value = 0;
      }
      if (blocking < 0) return;
      drop(blocking);
      system_.solve(passive_, trial_.data());
    }
  }

  // Frees the unknown along which the loss falls fastest. False means that x is optimal.
  bool admit_steepest() {
    if (std::ssize(passive_) == x_.size()) return false;
    const double noise = system_.descent(passive_, x_, descent_);
    operations_ += x_.size() * passive_.size();
    for (;;) {
      Index best = -1;
      double steepest = noise;
      for (Index i = 0; i < x_.size(); ++i) {
        const double slope = signs_[i] == 0 ? std::abs(descent_[i]) : signs_[i] * descent_[i];
        if (!is_passive_[i] && slope > steepest) steepest = slope, best = i;
      }
      if (best < 0) return false;
      if (admit(best)) {
        system_.solve(passive_, trial_.data());
        if (trial_[passive_.size() - 1] * descent_[best] > 0) return true;
        drop(passive_.size() - 1);  // its slope was rounding error
      }
      descent_[best] = 0;
    }
  }

  bool admit(Index i, double least = 0) {
    count_update();
    if (!system_.append(i, passive_, least)) return false;
    passive_.push_back(i);
    is_passive_[i] = true;
    return true;
  }

  void drop(Index position) {
    count_update();
    x_[passive_[position]] = 0;
    is_passive_[passive_[position]] = false;
    system_.remove(position);
    passive_.erase(passive_.begin() + position);
  }

  void count_update() {
    operations_ += 2.0 * passive_.size() * (passive_.size() + 50);
    if (x_.size() > 32) check_interrupt();
  }

  System system_;
  std::vector<signed char> signs_, is_passive_;
  std::vector<Index> passive_;
  VectorXd x_, trial_, descent_;
  double operations_ = 0;
};

}  // namespace nostra
