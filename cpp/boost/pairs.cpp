#include "boost/pairs.hpp"

#include <numeric>

#include "boost/pair_tuning.hpp"
#include "boost/tuning.hpp"
#include "support/parallel.hpp"

namespace nostra {
namespace {

// The positions 0 to count - 1, from the largest key down.
template <class Key>
std::vector<Index> ranked(Index count, const Key& key) {
  std::vector<Index> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), key);
  return order;
}

// Whether the second losses are lower than the first by this many standard errors.
bool gains(const ArrayXd& before, const ArrayXd& after, const ArrayXd& weights, double evidence) {
  const ArrayXd falls = (weights > 0).select((before - after) / weights, 0.0);
  const double fall = (weights * falls).sum();
  return fall > evidence * std::sqrt((weights * (falls - fall / weights.sum()).square()).sum());
}

// All the folds' boosters, which stop together.
class PairCommittee {
 public:
  PairCommittee(const PairProblem& problem, std::vector<Pair> pairs, bool screens)
      : problem_(problem), pairs_(std::move(pairs)), candidates_(std::ssize(pairs_)) {
    for (std::span<const PairFold> rest = problem.folds; !rest.empty();) {
      const std::size_t count = std::min<std::size_t>(kLanes, rest.size());
      boosters_.emplace_back(problem, rest.first(count), pairs_, screens);
      rest = rest.subspan(count);
    }
  }

  // Sweeps until the held-out loss has long stopped falling.
  void grow(const Report& report) {
    using namespace tuning;
    double least = held_out_losses([](PairBooster&) {}).sum(), to_beat = least;
    for (Index best = 0;
         sweeps_ < std::min<Index>(kPairPatience * best + kPairExtraSweeps, kMostPairSweeps);) {
      const Index stride = 1 + sweeps_ / kChecksPerDoubling;
      const double loss = held_out_losses([&](PairBooster& booster) {
                            for (Index sweep = 0; sweep < stride; ++sweep) booster.sweep();
                          }).sum();
      sweeps_ += stride;
      report();
      if (loss < to_beat * (1 - kLeastPairProgress)) best = sweeps_, to_beat = loss;
      if (loss < least) {
        least = loss;
        for (PairBooster& booster : boosters_) booster.keep();
      }
    }
  }

  // The fewest pairs that do about as well as any number. Each fold ranks them for itself.
  Index count_worth_keeping() {
    std::vector<Index> counts{0};
    std::vector<ArrayXd> losses{losses_with_strongest(0)};
    for (const Index used = std::ssize(strongest()); counts.back() < used;) {
      counts.push_back(std::min(used, counts.back() + 1 + counts.back() / 4));
      losses.push_back(losses_with_strongest(counts.back(), counts[counts.size() - 2]));
    }
    ArrayXd weights = ArrayXd::Zero(problem_.y.size());
    for (const PairFold& fold : problem_.folds) weights += fold.held_out;
    const ArrayXd& best =
        *std::ranges::min_element(losses, {}, [](const ArrayXd& own) { return own.sum(); });
    if (!gains(losses[0], best, weights, tuning::kFirstPairEvidence)) return 0;
    std::size_t k = 1;
    while (gains(losses[k], best, weights, tuning::kNextPairEvidence)) ++k;
    return counts[k];
  }

  // The candidates that any fold used, by their gain in all the folds.
  std::vector<Index> strongest() const {
    VectorXd gain = VectorXd::Zero(candidates_);
    for (const PairBooster& booster : boosters_) {
      for (Index p = 0; p < candidates_; ++p) gain[p] += total(booster.gain(p));
    }
    std::vector<Index> order = ranked(candidates_, [&](Index p) { return gain[p]; });
    order.resize((gain.array() > 0).count());
    return order;
  }

  // The model of these candidates. Its held-out scores come from as many pairs in each fold.
  BoostedPairs result(const std::vector<Index>& chosen) {
    const Index outputs = boosted_outputs(problem_.family);
    BoostedPairs found{{}, {}, ArrayXXd::Zero(problem_.y.size(), outputs), {}, 0, sweeps_};
    found.loss = losses_with_strongest(std::ssize(chosen)).sum();
    for (const PairBooster& booster : boosters_) booster.add_held_out(found.held_out);
    for (const Index p : chosen) {
      found.pairs.push_back(pairs_[p]);
      ArrayXXd& part = found.parts.emplace_back(ArrayXXd::Zero(problem_.y.size(), outputs));
      for (PairBooster& booster : boosters_) {
        booster.clear();
        booster.include(p, Lanes{} == 0);
        booster.add_held_out(part);
      }
      auto& tables = found.tables.emplace_back();
      for (Index output = 0; output < outputs; ++output) {
        MatrixXd& mean = tables.emplace_back(boosters_[0].table(p, output));
        for (std::size_t b = 1; b < boosters_.size(); ++b) mean += boosters_[b].table(p, output);
        mean /= problem_.folds.size();
      }
    }
    return found;
  }

 private:
  // Each row's weighted held-out loss, after this work on every booster.
  template <class Work>
  ArrayXd held_out_losses(const Work& work) {
    ArrayXXd losses(problem_.y.size(), boosters_.size());
    parallel_for(losses.cols(), 100.0 * losses.size() * problem_.axes.size(), [&](Index b) {
      work(boosters_[b]);
      losses.col(b) = boosters_[b].refresh();
    });
    return losses.rowwise().sum();
  }

  // With each fold's `count` strongest pairs, of which it already has the first `present`.
  ArrayXd losses_with_strongest(Index count, std::optional<Index> present = {}) {
    return held_out_losses([&](PairBooster& booster) {
      if (!present) booster.clear();
      std::vector<LaneMask> folds(candidates_);
      for (Index lane = 0; lane < kLanes; ++lane) {
        const auto order = ranked(candidates_, [&](Index p) { return booster.gain(p)[lane]; });
        for (Index rank = present.value_or(0); rank < count; ++rank) folds[order[rank]][lane] = -1;
      }
      for (Index p = 0; p < candidates_; ++p) booster.include(p, folds[p]);
    });
  }

  const PairProblem& problem_;
  std::vector<Pair> pairs_;
  Index candidates_, sweeps_ = 0;
  std::vector<PairBooster> boosters_;
};

void check(const PairProblem& problem, const std::vector<Pair>& pairs) {
  const Index rows = problem.y.size(), axes = std::ssize(problem.axes);
  bool fits = !problem.folds.empty() && problem.thresholds.size() == problem.family.thresholds();
  for (const PairAxis& axis : problem.axes) fits &= std::ssize(axis.below) == rows;
  for (const auto& [training, held_out, scores] : problem.folds) {
    fits &= training.size() == rows && held_out.size() == rows && scores.rows() == rows &&
            scores.cols() == boosted_outputs(problem.family);
  }
  for (const auto& [a, b] : pairs) fits &= std::min(a, b) >= 0 && std::max(a, b) < axes;
  if (!fits) throw std::invalid_argument("the axes, folds and pairs do not belong together");
}

}  // namespace

BoostedPairs boost_pairs(const PairProblem& problem, const std::vector<Pair>& candidates,
                         std::optional<Index> most, const Report& report) {
  check(problem, candidates);
  PairCommittee committee(problem, candidates, most.has_value());
  committee.grow(report);
  if (!most) return committee.result(ranked(std::ssize(candidates), std::negate()));
  const Index count = committee.count_worth_keeping();
  std::vector<Index> chosen = committee.strongest();
  chosen.resize(std::min(count, *most));
  if (count <= *most) return committee.result(chosen);
  // The pairs that are cut off did part of the work, so those that stay are fitted afresh.
  std::vector<Pair> few;
  for (const Index p : chosen) few.push_back(candidates[p]);
  return boost_pairs(problem, few, {}, report);
}

}  // namespace nostra
