#include "regression/boosting.hpp"

#include <algorithm>

#include "regression/description.hpp"
#include "support/interrupt.hpp"

namespace nostra {
namespace {

// Moves c to the nearest monotone coefficients, and returns their direction.
int make_monotone(const Moments& moments, Projection& projection, int direction, double* c) {
  VectorXd products = VectorXd::Zero(moments.size());
  moments.add_covariances(c, products.data());
  return projection.project(products.data(), direction, c);
}

// The model of one fold.
class Booster {
 public:
  Booster(Fold fold, const std::vector<Variable>& variables, Variable response)
      : sample_(*fold.training),
        residual_(sample_.residual()),
        backfitter_(sample_, *residual_, variables, response),
        held_out_error_(sample_, *fold.held_out),
        smoothers_(variables.size()),
        merits_(variables.size()) {
    for (const Variable& variable : variables) {
      const bool monotone = variable.shape == Shape::monotone;
      constraints_.push_back(
          monotone ? make_projection(sample_.moments(variable.term), variable.shape) : nullptr);
    }
    products_ = candidate_ = best_ = backfitter_.coefficients();
  }

  const VectorXd& coefficients() const { return backfitter_.coefficients(); }
  double held_out_error() { return held_out_error_(coefficients()); }

  void restore(const VectorXd& c) {
    for (Index v = 0; v <= backfitter_.predictors(); ++v)
      backfitter_.assign(v, &c[backfitter_.offset(v)]);
  }

  void begin(const BoostingStage& stage, bool is_first) {
    stage_ = &stage;
    moves_response_ = is_first && backfitter_.transforms_response();
    for (Index v = 0; v < backfitter_.predictors(); ++v) {
      smoothers_[v].clear();
      for (const Resolution resolution : stage.resolutions) {
        auto more = make_smoothers(backfitter_.moments(v), backfitter_.variable(v).shape,
                                   resolution, sample_.total_weight());
        std::move(more.begin(), more.end(), std::back_inserter(smoothers_[v]));
      }
    }
  }

  // Updates, best first, the variables with nearly as much to gain as the best.
  void sweep() {
    check_interrupt();
    for (Index v = 0; v < backfitter_.predictors(); ++v) merits_[v] = propose(v);
    const double bar = stage_->threshold * *std::max_element(merits_.begin(), merits_.end());
    std::vector<Index> order = backfitter_.all_predictors();
    std::erase_if(order, [&](Index v) { return !(merits_[v] > bar); });
    std::stable_sort(order.begin(), order.end(),
                     [&](Index a, Index b) { return float(merits_[a]) > float(merits_[b]); });
    for (const Index v : order) {
      if (!(propose(v) > bar)) continue;
      const double* current = &coefficients()[backfitter_.offset(v)];
      for (Index i = 0; i < backfitter_.moments(v).size(); ++i)
        best_[i] = current[i] + stage_->rate * best_[i];
      backfitter_.moments(v).center(best_.data());
      backfitter_.assign(v, best_.data());
    }
    if (moves_response_) backfitter_.sweep(std::array{backfitter_.predictors()});
  }

 private:
  // Leaves the variable's best fit to the residual in best_. Returns its gain per parameter.
  double propose(Index v) {
    if (smoothers_[v].empty()) return 0;
    const Moments& own = backfitter_.moments(v);
    residual_->products(backfitter_.variable(v).term, products_.data());
    double best_merit = 0;
    for (const auto& smoother : smoothers_[v]) {
      smoother->fit(products_.data(), candidate_.data());
      if (constraints_[v]) constrain_candidate(v);
      const double gain = 2 * dot(candidate_.data(), products_.data(), own.size()) -
                          own.variance(candidate_.data());
      if (gain / smoother->df() > best_merit * (1 + 1e-7)) {
        best_merit = gain / smoother->df();
        best_.swap(candidate_);
      }
    }
    return best_merit;
  }

  // A fit may fall where the sum rises, as long as the sum stays monotone.
  void constrain_candidate(Index v) {
    const Moments& own = backfitter_.moments(v);
    const auto current = coefficients().segment(backfitter_.offset(v), own.size());
    auto candidate = candidate_.head(own.size());
    candidate = current + stage_->rate * candidate;
    make_monotone(own, *constraints_[v], backfitter_.variable(v).direction, candidate.data());
    candidate = (candidate - current) / stage_->rate;
  }

  const Sample& sample_;
  std::unique_ptr<Residual> residual_;
  Backfitter backfitter_;
  HeldOutError held_out_error_;
  const BoostingStage* stage_ = nullptr;
  bool moves_response_ = false;
  std::vector<std::vector<std::unique_ptr<Smoother>>> smoothers_;
  std::vector<std::unique_ptr<Projection>> constraints_;
  std::vector<double> merits_;
  VectorXd products_, candidate_, best_;
};

// The folds' models, in step.
class Committee {
 public:
  Committee(const Sample& whole, std::span<const Fold> folds,
            const std::vector<Variable>& variables, Variable response)
      : whole_(whole), response_(response.term) {
    for (const Fold fold : folds) {
      boosters_.push_back(std::make_unique<Booster>(fold, variables, response));
      shares_.push_back(fold.held_out->total_weight());
    }
    for (const Variable& variable : variables)
      sweep_cost_ += 8 * whole.cost(variable.term) * folds.size();
  }

  // Runs a stage until the held-out error has long stopped falling, and goes back to its best.
  std::pair<Index, double> run(const BoostingStage& stage, bool is_first, Index max_sweeps) {
    std::vector<VectorXd> best(boosters_.size());
    double least = INFINITY;
    Index done = 0, best_done = 0;
    for (Index stride = 0; done + stride <= max_sweeps && done <= 1.3 * best_done + 12;
         stride = 2 + done / 10) {
      const double error = pooled_error(stride * sweep_cost_, [&](Booster& booster) {
        if (stride == 0) booster.begin(stage, is_first);
        for (Index sweep = 0; sweep < stride; ++sweep) booster.sweep();
      });
      done += stride;
      if (!(error < least * (1 - 1e-4) - 1e-13)) continue;
      least = error, best_done = done;
      for (std::size_t k = 0; k < best.size(); ++k) best[k] = boosters_[k]->coefficients();
    }
    for (std::size_t k = 0; k < best.size() && least < INFINITY; ++k)
      boosters_[k]->restore(best[k]);
    return {best_done, least};
  }

  // With a response of variance 1 on the whole sample.
  VectorXd average() const {
    VectorXd sum = VectorXd::Zero(whole_.layout().size());
    for (const auto& booster : boosters_) sum += on_whole_scale(booster->coefficients());
    return on_whole_scale(sum);
  }

 private:
  double response_variance(const VectorXd& c) const {
    return std::max(whole_.moments(response_).variance(&c[whole_.layout().offset(response_)]),
                    1e-300);
  }

  VectorXd on_whole_scale(const VectorXd& c) const { return c / std::sqrt(response_variance(c)); }

  template <class Work>
  double pooled_error(double operations, const Work& work) {
    VectorXd errors(boosters_.size());
    parallel_for(errors.size(), operations + sweep_cost_, [&](Index k) {
      work(*boosters_[k]);
      errors[k] = boosters_[k]->held_out_error() / response_variance(boosters_[k]->coefficients());
    });
    const auto shares = VectorXd::Map(shares_.data(), errors.size());
    return errors.dot(shares) / shares.sum();
  }

  const Sample& whole_;
  Index response_;
  std::vector<std::unique_ptr<Booster>> boosters_;
  std::vector<double> shares_;
  double sweep_cost_ = 0;
};

}  // namespace

Boosted boost(const Sample& whole, std::span<const Fold> folds,
              const std::vector<Variable>& variables, Variable response,
              std::span<const BoostingStage> stages, Index max_sweeps) {
  Committee committee(whole, folds, variables, response);
  Boosted result;
  std::vector<VectorXd>& sums = result.fit.components;
  for (const BoostingStage& stage : stages) {
    const auto [sweeps, error] = committee.run(stage, sums.empty(), max_sweeps);
    result.sweeps.push_back(sweeps);
    result.errors.push_back(error);
    sums.push_back(committee.average());
  }

  // Folds may disagree on a free direction. The last sum decides it for all.
  for (const Variable& variable : variables) {
    if (variable.shape != Shape::monotone) continue;
    const Moments& own = whole.moments(variable.term);
    const auto projection = make_projection(own, variable.shape);
    int direction = variable.direction;
    for (auto sum = sums.rbegin(); sum != sums.rend(); ++sum) {
      direction =
          make_monotone(own, *projection, direction, &(*sum)[whole.layout().offset(variable.term)]);
    }
  }
  const Index size = whole.layout().size(response.term);
  result.fit.response = VectorXd::Zero(whole.layout().size());
  result.fit.response.tail(size) = sums.back().tail(size);
  complete_all(whole, {&response, 1}, result.fit.response);
  for (VectorXd& sum : sums) {
    result.fit.losses.push_back(sum_of_terms(whole, sum)->variance());
    sum.tail(size).setZero();
    complete_all(whole, variables, sum);
  }
  for (std::size_t m = sums.size() - 1; m > 0; --m) sums[m] -= sums[m - 1];
  return result;
}

}  // namespace nostra
