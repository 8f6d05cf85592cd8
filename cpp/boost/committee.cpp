#include "boost/committee.hpp"

#include "boost/booster.hpp"
#include "boost/joint_ridge.hpp"

namespace nostra {
namespace {

// On a response of variance 1, a smaller error is rounding.
constexpr double kLeastError = 1e-13;

// A sweep tries several fits for each variable, so it costs about this many plain passes.
constexpr double kPassesPerSweep = 8;

// Averages candidates by their held-out likelihood, tempered. Where the rows cannot tell the best
// one from its neighbours, that is steadier than choosing it.
class SoftChoice {
 public:
  explicit SoftChoice(double rows) : sharpness_(tuning::kSharpness * rows) {}

  double least_error() const { return least_; }

  // Weights are kept relative to the best candidate so far, so that they cannot overflow.
  void offer(const Models& models, double error) {
    error = std::max(error, kLeastError);
    const double old_share = error < least_ ? std::pow(error / least_, sharpness_) : 1;
    least_ = std::min(least_, error);
    const double weight = std::pow(least_ / error, sharpness_);
    total_ = total_ * old_share + weight;
    if (average_.empty()) average_ = models;
    for (std::size_t k = 0; k < models.size(); ++k)
      average_[k] += weight / total_ * (models[k] - average_[k]);
  }

  const Models& average() const { return average_; }

 private:
  double sharpness_, least_ = INFINITY, total_ = 0;
  Models average_;
};

// Every way to write `total` as a sum of `count` whole numbers.
std::vector<std::vector<int>> splits_of(int total, Index count) {
  if (count == 1) return {{total}};
  std::vector<std::vector<int>> splits;
  for (int last = 0; last <= total; ++last) {
    for (const std::vector<int>& rest : splits_of(total - last, count - 1))
      splits.emplace_back(rest).push_back(last);
  }
  return splits;
}

}  // namespace

Committee::Committee(const Sample& whole, const std::vector<Fold>& folds, const Schedule& schedule,
                     const Report& report)
    : whole_(whole), folds_(folds), schedule_(schedule), report_(report), shares_(folds.size()) {
  for (const auto& [training, held_out] : folds) {
    shares_[std::ssize(errors_)] = held_out->total_weight();
    errors_.emplace_back(*training, *held_out);
  }
  shares_ /= shares_.sum();
  for (const Variable& variable : variables())
    pass_cost_ += whole.cost(variable.term) * folds.size();
}

// Calls model(k) for every fold k, on several threads if `operations` repay them, and scores what
// it returns.
template <class Model>
double Committee::pooled_error(double operations, const Model& model) {
  VectorXd errors(shares_.size());
  parallel_for(errors.size(), operations,
               [&](Index k) { errors[k] = errors_[k](model(k).rowwise().sum()); });
  return errors.dot(shares_);
}

double Committee::error(const Models& models) {
  return pooled_error(pass_cost_, [&](Index k) -> const MatrixXd& { return models[k]; });
}

bool Committee::is_clearly_less(double error, double other) const {
  const double lead = std::log(std::max(other, kLeastError) / std::max(error, kLeastError));
  return lead > std::max(tuning::kClearLead, tuning::kClearEvidence / whole_.total_weight());
}

MatrixXd Committee::standardised(const MatrixXd& model) const {
  const Index term = schedule_.response.term;
  const double variance = whole_.moments(term).variance(&model(whole_.layout().offset(term), 0));
  return model * (variance > 0 ? 1 / std::sqrt(variance) : 1);
}

Models Committee::empty_models() const {
  return Models(folds_.size(), MatrixXd::Zero(whole_.layout().size(), kResolutions));
}

Models Committee::fit_jointly() {
  // Far values may be a long tail, which a line should follow, or stray codes. Try both readings.
  std::vector<double> reaches{INFINITY};
  if (std::ranges::any_of(variables(), [&](const Variable& variable) {
        return has_far_values(whole_, variable);
      })) {
    reaches.push_back(tuning::kFarReach);
  }
  Models models = empty_models();
  SoftChoice choice(whole_.total_weight());
  for (const double reach : reaches) {
    std::vector<std::optional<JointRidge>> ridges(folds_.size());
    parallel_for(std::ssize(folds_), kPassesPerSweep * pass_cost_, [&](Index k) {
      ridges[k].emplace(*folds_[k].first, variables(), schedule_.response, reach);
    });
    report_();
    double last_gain = -INFINITY;
    for (double penalty = tuning::kLargestPenalty; penalty >= tuning::kSmallestPenalty;
         penalty /= tuning::kPenaltyRatio) {
      double gain = 0;
      for (Index k = 0; k < shares_.size(); ++k) gain += shares_[k] * ridges[k]->gain(penalty);
      if (gain - last_gain < tuning::kLeastPenaltyGain * std::min(choice.least_error(), 1.0))
        continue;
      last_gain = gain;
      const double pooled = pooled_error(pass_cost_, [&](Index k) -> const MatrixXd& {
        models[k].col(0) = ridges[k]->coefficients(penalty);
        return models[k] = standardised(models[k]);
      });
      choice.offer(models, pooled);
    }
  }
  return choice.average();
}

Models Committee::grow(std::span<const Candidate> candidates, const Models& start,
                       double rival_error) {
  using namespace tuning;
  std::vector<std::optional<Booster>> boosters(folds_.size());
  Models models(folds_.size());
  SoftChoice choice(whole_.total_weight());
  const Index most = std::min(kMostSweeps, schedule_.stopping.max_sweeps);
  // The first round runs no sweep, so that the start itself is a candidate.
  for (Index done = 0, best = 0, stride = 0;
       done <= std::min<Index>(kPatience * best + kExtraSweeps, most);
       stride = 1 + done / kChecksPerDoubling) {
    const double operations = (stride + 1) * kPassesPerSweep * pass_cost_;
    const double pooled = pooled_error(operations, [&](Index k) -> const MatrixXd& {
      if (!boosters[k]) {
        boosters[k].emplace(*folds_[k].first, variables(), schedule_.response, candidates,
                            start[k].col(0));
      }
      for (Index sweep = 0; sweep < stride; ++sweep) boosters[k]->sweep();
      return models[k] = standardised(boosters[k]->components());
    });
    done += stride;
    sweeps_ += stride;
    report_();
    if (pooled < choice.least_error() * (1 - kLeastProgress) - kLeastError) best = done;
    choice.offer(models, pooled);
    if (done > kTrialSweeps && is_clearly_less(rival_error, choice.least_error())) break;
  }
  return choice.average();
}

Models Committee::mix(const std::vector<const Models*>& parts) {
  Models models = empty_models();
  SoftChoice choice(whole_.total_weight());
  for (const std::vector<int>& weights : splits_of(tuning::kMixtureParts, std::ssize(parts))) {
    const double pooled = pooled_error(pass_cost_, [&](Index k) -> const MatrixXd& {
      models[k].setZero();
      for (std::size_t m = 0; m < parts.size(); ++m) models[k] += weights[m] * (*parts[m])[k];
      return models[k] = standardised(models[k]);
    });
    choice.offer(models, pooled);
  }
  return choice.average();
}

}  // namespace nostra
