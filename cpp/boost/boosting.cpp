#include "boost/boosting.hpp"

#include "boost/booster.hpp"
#include "solve/description.hpp"

namespace nostra {
namespace {

using enum Resolution::Kind;

constexpr Candidate kLines[] = {{{line}, 0}, {{categories, 1}, 0}, {{categories, 4}, 1}};
constexpr Candidate kCurves[] = {{{line}, 0},          {{categories, 1}, 0}, {{curve, 2.5}, 1},
                                 {{categories, 4}, 1}, {{walk, 4}, 1},       {{walk, 16}, 1},
                                 {{categories, 30}, 2}};
constexpr Candidate kSteps[] = {
    {{line}, 0}, {{categories, 2}, 0}, {{categories, 8}, 1}, {{step}, 2}};

constexpr Index kMostSweeps = 3000;

using Models = std::vector<MatrixXd>;  // a fold's components each

// Averages candidates by their held-out likelihood, tempered. Where the rows cannot tell the best
// one from its neighbours, that is steadier than choosing it.
class SoftChoice {
 public:
  explicit SoftChoice(double rows) : sharpness_(0.15 * rows) {}

  double least_error() const { return least_; }

  void offer(const Models& models, double error) {
    error = std::max(error, 1e-13);  // less is rounding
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

class Committee {
 public:
  Committee(const Sample& whole, const std::vector<Fold>& folds, const Schedule& schedule)
      : whole_(whole), folds_(folds), schedule_(schedule), shares_(folds.size()) {
    for (const auto& [training, held_out] : folds) {
      shares_[std::ssize(errors_)] = held_out->total_weight();
      errors_.emplace_back(*training, *held_out);
    }
    shares_ /= shares_.sum();
    for (const Variable& variable : variables())
      sweep_cost_ += 8 * whole.cost(variable.term) * folds.size();
  }

  const std::vector<Variable>& variables() const { return schedule_.components.at(0).variables; }

  // Sweeps in all the folds until the held-out error has long stopped falling.
  Models grow(std::span<const Candidate> candidates, Index& sweeps, const Report& report) {
    std::vector<std::optional<Booster>> boosters(folds_.size());
    Models models(folds_.size());
    SoftChoice choice(whole_.total_weight());
    for (Index done = 0, best = 0, stride = 0;
         done <= std::min<Index>(1.6 * best + 12, kMostSweeps); stride = 1 + done / 8) {
      const double error =
          pooled_error((stride + 1) * sweep_cost_, [&](Index k) -> const MatrixXd& {
            if (!boosters[k])
              boosters[k].emplace(*folds_[k].first, variables(), schedule_.response, candidates);
            for (Index sweep = 0; sweep < stride; ++sweep) boosters[k]->sweep();
            return models[k] = standardised(boosters[k]->components());
          });
      done += stride;
      sweeps += stride;
      report();
      if (error < choice.least_error() * (1 - 5e-4) - 1e-13) best = done;
      choice.offer(models, error);
    }
    return choice.average();
  }

  // Tries every split of the weight into sixths.
  Models mix(const Models& first, const Models& second, const Models& third) {
    Models models(folds_.size());
    SoftChoice choice(whole_.total_weight());
    for (int a = 0; a <= 6; ++a) {
      for (int b = 0; a + b <= 6; ++b) {
        const double error = pooled_error(sweep_cost_ / 8, [&](Index k) -> const MatrixXd& {
          return models[k] = standardised(a * first[k] + b * second[k] + (6 - a - b) * third[k]);
        });
        choice.offer(models, error);
      }
    }
    return choice.average();
  }

  template <class Model>
  double pooled_error(double operations, const Model& model) {
    VectorXd errors(shares_.size());
    parallel_for(errors.size(), operations,
                 [&](Index k) { errors[k] = errors_[k](model(k).rowwise().sum()); });
    return errors.dot(shares_);
  }

  // Scaled to a response of variance 1 on the whole sample.
  MatrixXd standardised(const MatrixXd& model) const {
    const Index term = schedule_.response.term;
    const double variance = whole_.moments(term).variance(&model(whole_.layout().offset(term), 0));
    return variance > 0 ? model / std::sqrt(variance) : model;
  }

 private:
  const Sample& whole_;
  const std::vector<Fold>& folds_;
  const Schedule& schedule_;
  VectorXd shares_;
  std::vector<HeldOutError> errors_;
  double sweep_cost_ = 0;
};

// Folds may disagree on a free direction. The full sum decides it for every running sum.
void restore_monotony(const Sample& whole, const Variable& variable, MatrixXd& sums) {
  const Moments& own = whole.moments(variable.term);
  const auto projection = make_projection(own, variable.shape);
  int direction = variable.direction;
  for (Index m = sums.cols() - 1; m >= 0; --m) {
    direction =
        make_monotone(own, *projection, direction, &sums(whole.layout().offset(variable.term), m));
  }
}

}  // namespace

Boosted boost(const Sample& whole, const std::vector<Fold>& folds, const Schedule& schedule,
              const Report& report) {
  Committee committee(whole, folds, schedule);
  Boosted result;
  Fit& fit = result.fit;
  const Models lines = committee.grow(kLines, fit.sweeps, report);
  const Models curves = committee.grow(kCurves, fit.sweeps, report);
  const Models models = committee.mix(lines, curves, committee.grow(kSteps, fit.sweeps, report));
  result.error = committee.pooled_error(0, [&](Index k) -> const MatrixXd& { return models[k]; });

  MatrixXd sums = MatrixXd::Zero(whole.layout().size(), kResolutions);
  for (const MatrixXd& model : models) sums += model;
  sums = committee.standardised(sums);
  for (Index m = 1; m < kResolutions; ++m) sums.col(m) += sums.col(m - 1);
  for (const Variable& variable : committee.variables()) {
    if (variable.shape == Shape::monotone) restore_monotony(whole, variable, sums);
  }

  const Index response_size = whole.layout().size(schedule.response.term);
  fit.response = VectorXd::Zero(sums.rows());
  fit.response.tail(response_size) = sums.col(0).tail(response_size);
  complete_all(whole, {&schedule.response, 1}, fit.response);
  VectorXd previous = VectorXd::Zero(sums.rows());
  for (VectorXd sum : sums.colwise()) {
    fit.losses.push_back(sum_of_terms(whole, sum)->variance());
    sum.tail(response_size).setZero();
    complete_all(whole, committee.variables(), sum);
    fit.components.push_back(sum - previous);
    previous = sum;
  }
  return result;
}

}  // namespace nostra
