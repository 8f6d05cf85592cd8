#include "solve/convergence.hpp"

#include <Eigen/Cholesky>

namespace nostra {
namespace {

// Anderson's method: the combination of recent sweeps whose combined step is shortest.
class Extrapolation {
 public:
  explicit Extrapolation(Index size)
      : ends_(size, std::min(kMemory, size + 1)), steps_(size, ends_.cols()) {}

  void forget() { count_ = 0; }

  // Records a sweep's end and step. Returns false, or true with a better start in `next`.
  bool extrapolate(const VectorXd& end, const VectorXd& step, VectorXd& next) {
    const Index slot = count_++ % ends_.cols(), used = std::min(count_, ends_.cols());
    ends_.col(slot) = end;
    steps_.col(slot) = step;
    for (Index k = 0; k < used; ++k) {
      products_(k, slot) = products_(slot, k) = dot(&steps_(0, k), step.data(), step.size());
    }
    if (used < 3) return false;
    Small system = products_.topLeftCorner(used, used);
    system.diagonal() *= 1 + 1e-12;
    const Eigen::LLT<Small> factor(system);
    const Shares shares = factor.solve(Shares::Ones(used));
    const Shares mixture = shares / shares.sum();
    if (factor.info() != Eigen::Success || !mixture.allFinite()) return forget(), false;
    next.setZero();
    dense().add_columns(ends_.data(), ends_.rows(), mixture.data(), used, next.data(), next.size());
    return true;
  }

 private:
  static constexpr Index kMemory = 12;
  using Small = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, 0, kMemory, kMemory>;
  using Shares = Eigen::Matrix<double, Eigen::Dynamic, 1, 0, kMemory, 1>;

  MatrixXd ends_, steps_;
  Eigen::Matrix<double, kMemory, kMemory> products_;
  Index count_ = 0;
};

// The coefficients of the visited variables, as one vector.
class Packing {
 public:
  Packing(Backfitter& backfitter, std::span<const Index> visit)
      : backfitter_(backfitter), visit_(visit) {
    for (const Index v : visit) {
      const Moments& own = backfitter.moments(v);
      for (Index i = 0; i < own.size(); ++i) {
        places_.push_back(backfitter.offset(v) + i);
        lengths_.push_back(std::sqrt(std::max(own.band()(0, i), 0.0)));
      }
    }
  }

  Index size() const { return std::ssize(places_); }
  auto lengths() const { return VectorXd::Map(lengths_.data(), size()); }

  void read(VectorXd& packed) const {
    for (Index i = 0; i < size(); ++i) packed[i] = backfitter_.coefficients()[places_[i]];
  }

  void write(const VectorXd& packed) {
    const double* next = packed.data();
    for (const Index v : visit_) {
      backfitter_.assign(v, next);
      next += backfitter_.moments(v).size();
    }
  }

 private:
  Backfitter& backfitter_;
  std::span<const Index> visit_;
  std::vector<Index> places_;
  std::vector<double> lengths_;
};

// An extrapolated point may break a constraint, but the sweep from it does not. That sweep is kept
// only if it lowers the loss, so the loss never rises.
bool converge_on(Backfitter& backfitter, std::span<const Index> visit, const Stopping& stopping,
                 Index& sweeps) {
  Packing packing(backfitter, visit);
  Extrapolation extrapolation(packing.size());
  VectorXd start(packing.size()), end(packing.size()), step(packing.size());
  packing.read(start);
  double loss = INFINITY, least_change = INFINITY;
  Index last_progress = sweeps;
  bool extrapolated = false;
  while (sweeps < stopping.max_sweeps && backfitter.operations < stopping.max_operations) {
    ++sweeps;
    if (extrapolated) packing.write(start);
    const double change = backfitter.sweep(visit), reached = backfitter.loss(visit);
    if (extrapolated && !(reached <= loss + 1e-14)) {
      packing.write(start = end);
      extrapolation.forget();
      extrapolated = false;
      continue;
    }
    if (change < least_change) least_change = change, last_progress = sweeps;
    const bool only_rounding_is_left = change < 1e-9 && sweeps > last_progress + 200;
    if (change <= stopping.tolerance || only_rounding_is_left) return true;
    if (reached - stopping.rival > 100 * (loss - reached)) return false;
    loss = reached;
    packing.read(end);
    step = (end - start).cwiseProduct(packing.lengths());
    extrapolated = extrapolation.extrapolate(end, step, start);
    if (!extrapolated) start = end;
  }
  return false;
}

}  // namespace

Progress converge(Backfitter& backfitter, const Stopping& stopping, bool with_response) {
  std::vector<Index> all = backfitter.all_predictors();
  if (with_response) all.push_back(backfitter.predictors());
  Progress progress;
  if (backfitter.penalty.lasso == 0) {
    progress.converged = converge_on(backfitter, all, stopping, progress.sweeps);
    return progress;
  }
  // Most terms of a lasso stay at 0: converge on the others, then check them all.
  while (progress.sweeps < stopping.max_sweeps) {
    ++progress.sweeps;
    const double change = backfitter.sweep(all);
    progress.converged = change <= stopping.tolerance || (progress.sweeps > 1 && change < 1e-9);
    if (progress.converged) break;
    std::vector<Index> active = all;
    std::erase_if(active, [&](Index v) { return backfitter.is_zero(v); });
    if (!converge_on(backfitter, active, stopping, progress.sweeps)) break;
  }
  return progress;
}

}  // namespace nostra
