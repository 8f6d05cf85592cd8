#include "boost/booster.hpp"

#include <algorithm>
#include <array>

#include "support/interrupt.hpp"

namespace nostra {

using tuning::kLearningRate;

int make_monotone(const Moments& moments, Projection& projection, int direction, double* c) {
  VectorXd products = VectorXd::Zero(moments.size());
  moments.add_covariances(c, products.data());
  return projection.project(products.data(), direction, c);
}

Booster::Booster(const Sample& sample, const std::vector<Variable>& variables, Variable response,
                 std::span<const Candidate> candidates, const VectorXd& start)
    : residual_(sample.residual()),
      backfitter_(sample, *residual_, variables, response),
      components_(MatrixXd::Zero(sample.layout().size(), kResolutions)) {
  for (const auto [term, shape, direction] : variables) {
    check_interrupt();
    const Moments& own = sample.moments(term);
    constraints_.push_back(shape == Shape::monotone ? make_projection(own, shape) : nullptr);
    options_.emplace_back();
    for (const auto [resolution, component] : candidates) {
      for (auto& smoother : make_smoothers(own, shape, resolution, sample.total_weight())) {
        const double cost = std::pow(std::max(smoother->df(), 1.0), tuning::kCostPower);
        options_.back().push_back({std::move(smoother), cost, component});
      }
    }
  }
  for (const Index v : backfitter_.all_predictors()) {
    const Index offset = backfitter_.offset(v), size = backfitter_.moments(v).size();
    components_.col(0).segment(offset, size) = start.segment(offset, size);
  }
  backfitter_.assign_predictors(start);
  products_ = candidate_ = best_ = backfitter_.coefficients();
}

void Booster::sweep() {
  std::vector<Index> order = backfitter_.all_predictors();
  std::vector<float> merits;  // single precision, so that rounding does not break ties
  for (const Index v : order) merits.push_back(static_cast<float>(propose(v)));
  const double bar = std::max(tuning::kMeritShare * std::ranges::max(merits), 1e-20);
  std::erase_if(order, [&](Index v) { return !(merits[v] > bar); });
  std::stable_sort(order.begin(), order.end(),
                   [&](Index a, Index b) { return merits[a] > merits[b]; });
  for (const Index v : order) {
    if (!(propose(v) > bar)) continue;  // the updates before it may have taken its gain
    const Index offset = backfitter_.offset(v), size = backfitter_.moments(v).size();
    auto update = best_.head(size);
    backfitter_.moments(v).center(update.data());
    components_.col(best_component_).segment(offset, size) += update *= kLearningRate;
    update += backfitter_.coefficients().segment(offset, size);
    backfitter_.assign(v, update.data());
  }
  if (backfitter_.transforms_response()) backfitter_.sweep(std::array{backfitter_.predictors()});
}

MatrixXd Booster::components() const {
  MatrixXd result = components_;
  const Index response = backfitter_.predictors();  // the variable after the predictors
  const Index offset = backfitter_.offset(response), size = backfitter_.moments(response).size();
  result.col(0).segment(offset, size) = backfitter_.coefficients().segment(offset, size);
  return result;
}

// Leaves the variable's best fit to the residual in best_, and returns its merit.
double Booster::propose(Index v) {
  if (v % 32 == 0) check_interrupt();
  const Moments& own = backfitter_.moments(v);
  residual_->products(backfitter_.variable(v).term, products_.data());
  double best_merit = 0;
  for (const Option& option : options_[v]) {
    option.smoother->fit(products_.data(), candidate_.data());
    if (constraints_[v]) constrain_candidate(v);
    // The fall in the residual's variance, were the whole fit added.
    const double gain =
        2 * dot(candidate_.data(), products_.data(), own.size()) - own.variance(candidate_.data());
    if (gain / option.cost > best_merit * (1 + 1e-7)) {
      best_merit = gain / option.cost;
      best_component_ = option.component;
      best_.swap(candidate_);
    }
  }
  return best_merit;
}

// Changes candidate_ so that the variable's sum is monotone after the update. The update itself may
// fall where the sum rises.
void Booster::constrain_candidate(Index v) {
  const Moments& own = backfitter_.moments(v);
  const auto current = backfitter_.coefficients().segment(backfitter_.offset(v), own.size());
  auto candidate = candidate_.head(own.size());
  candidate = current + kLearningRate * candidate;
  make_monotone(own, *constraints_[v], backfitter_.variable(v).direction, candidate.data());
  candidate = (candidate - current) / kLearningRate;
}

}  // namespace nostra
