// The folds of a cross-validation, each with a model of its own. They do everything in step, so
// that their held-out errors can be pooled and one choice made for all.
#pragma once

#include "boost/tuning.hpp"
#include "solve/components.hpp"
#include "solve/description.hpp"
#include "support/interrupt.hpp"

namespace nostra {

using Fold = std::pair<const Sample*, const Sample*>;  // training and held-out rows

// For each fold, a column of coefficients per component, as Booster::components() gives them.
using Models = std::vector<MatrixXd>;

class Committee {
 public:
  Committee(const Sample& whole, const std::vector<Fold>& folds, const Schedule& schedule,
            const Report& report);

  const std::vector<Variable>& variables() const { return schedule_.components.at(0).variables; }

  // That each fold has run so far.
  Index sweeps() const { return sweeps_; }

  Models empty_models() const;

  // The joint ridge fit, averaged over its penalties.
  Models fit_jointly();

  // Sweeps from `start` until the held-out error has long stopped falling, or is still clearly
  // above the error of a rival when the trial is over. The result averages the stopping points.
  Models grow(std::span<const Candidate> candidates, const Models& start,
              double rival_error = INFINITY);

  // The average of the mixtures of these models.
  Models mix(const std::vector<const Models*>& parts);

  // The held-out mean square, pooled over the folds.
  double error(const Models& models);

  // Whether the first held-out error is below the second by more than a trifle, and than chance.
  bool is_clearly_less(double error, double other) const;

  // The model scaled so that its response has variance 1 on the whole sample.
  MatrixXd standardised(const MatrixXd& model) const;

 private:
  template <class Model>
  double pooled_error(double operations, const Model& model);

  const Sample& whole_;
  const std::vector<Fold>& folds_;
  const Schedule& schedule_;
  const Report& report_;
  VectorXd shares_;  // of each fold in the held-out weight
  std::vector<HeldOutError> errors_;
  double pass_cost_ = 0;  // the operations to update every variable in every fold
  Index sweeps_ = 0;
};

}  // namespace nostra
