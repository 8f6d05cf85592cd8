#include "boost/boosting.hpp"

#include "boost/booster.hpp"

namespace nostra {
namespace {

Models choose_models(Committee& committee, Detail detail) {
  const Models empty = committee.empty_models(), joint = committee.fit_jointly();
  if (detail == Detail::draft) return committee.grow(tuning::kCurves, joint);
  const double joint_error = committee.error(joint);
  const Models lines = committee.grow(
      detail == Detail::smooth ? std::span(tuning::kSmoothCurves).first(tuning::kStraightOfSmooth)
                               : tuning::kLines,
      empty, joint_error);
  const Models straight = committee.mix({&lines, &joint});

  // Growing from nothing leaves out useless predictors, and forces no line on a curve. The joint
  // fit imitates a bend with opposite lines in close predictors. So it is the start only where it
  // has found something that neither boosted lines nor boosted curves could.
  const auto bends = detail == Detail::smooth ? std::span<const Candidate>(tuning::kSmoothCurves)
                                              : tuning::kCurves;
  const bool joint_leads = committee.is_clearly_less(joint_error, committee.error(lines));
  Models curves = committee.grow(bends, empty, joint_leads ? joint_error : INFINITY);
  const Models* start = &empty;
  if (joint_leads) {
    Models others = committee.grow(bends, joint);
    if (committee.is_clearly_less(committee.error(others), committee.error(curves))) {
      curves = std::move(others);
      start = &joint;
    }
  }
  if (detail == Detail::smooth) return committee.mix({&straight, &curves});
  const Models steps = committee.grow(tuning::kSteps, *start);
  return committee.mix({&straight, &curves, &steps});
}

// The mean of the folds' models. A fold that never saw an unordered category knows nothing of it,
// and has no say in its effect. Otherwise a category of one row would lose a fold's share.
MatrixXd average_folds(const Sample& whole, const std::vector<Fold>& folds,
                       const std::vector<Variable>& variables, const Models& models) {
  MatrixXd sum = MatrixXd::Zero(whole.layout().size(), kResolutions);
  VectorXd voters = VectorXd::Zero(sum.rows());
  for (std::size_t k = 0; k < folds.size(); ++k) {
    VectorXd votes = VectorXd::Ones(sum.rows());
    for (const Variable& variable : variables) {
      const Moments& own = folds[k].first->moments(variable.term);
      if (!own.basis().ordered)
        votes.segment(whole.layout().offset(variable.term), own.size()) = own.means().cwiseSign();
    }
    sum += votes.asDiagonal() * models[k];
    voters += votes;
  }
  return voters.cwiseMax(1.0).cwiseInverse().asDiagonal() * sum;
}

// Folds may disagree on a free direction, and then their average is not monotone. The full sum,
// which is the last column, decides the direction for every running sum.
void restore_monotony(const Sample& whole, const Variable& variable, MatrixXd& sums) {
  const Moments& own = whole.moments(variable.term);
  const auto projection = make_projection(own, variable.shape);
  int direction = variable.direction;
  for (Index m = sums.cols() - 1; m >= 0; --m) {
    direction =
        make_monotone(own, *projection, direction, &sums(whole.layout().offset(variable.term), m));
  }
}

// One variable's row of Boosted::rises. The sum of its components decides how straight it is.
VectorXd rises_of(const Sample& whole, Index term, const Fit& fit, const VectorXd& total) {
  const Moments& own = whole.moments(term);
  VectorXd rises = VectorXd::Zero(kResolutions);
  // A line goes on by itself. Labels and cycles have nothing beyond them.
  const Basis& basis = own.basis();
  if (!basis.spans_constant() || !basis.ordered || !basis.measured || basis.is_periodic())
    return rises;
  const Index offset = whole.layout().offset(term), first = basis.apart();
  const VectorXd line = own.original();
  const VectorXd curve = own.standardised(total.segment(offset + first, own.size() - first));
  const double kept =
      std::pow(own.covariance(line.data(), curve.data()), tuning::kStraightnessPower);
  if (kept == 0) return rises;
  const double range = line[own.size() - 1] - line[first];
  for (Index m = 0; m < kResolutions; ++m)
    rises[m] = kept * range * own.covariance(line.data(), &fit.components[m][offset]);
  return rises;
}

}  // namespace

Boosted boost(const Sample& whole, const std::vector<Fold>& folds, const Schedule& schedule,
              Detail detail, const Report& report) {
  Committee committee(whole, folds, schedule, report);
  const std::vector<Variable>& variables = committee.variables();
  const Models models = choose_models(committee, detail);
  Boosted result{{},
                 committee.error(models),
                 MatrixXd(variables.size(), kResolutions),
                 MatrixXd(whole.layout().size(), folds.size())};
  for (Index k = 0; k < result.folds.cols(); ++k) result.folds.col(k) = models[k].rowwise().sum();
  Fit& fit = result.fit;
  fit.sweeps = committee.sweeps();

  // Constraints bind the running sums of the components, not each component alone.
  MatrixXd sums = committee.standardised(average_folds(whole, folds, variables, models));
  for (Index m = 1; m < kResolutions; ++m) sums.col(m) += sums.col(m - 1);
  for (const Variable& variable : variables) {
    if (variable.shape == Shape::monotone) restore_monotony(whole, variable, sums);
  }

  const Index response = schedule.response.term;
  const auto of_response =
      Eigen::seqN(whole.layout().offset(response), whole.layout().size(response));
  fit.response = VectorXd::Zero(sums.rows());
  fit.response(of_response) = sums(of_response, 0);
  complete_all(whole, {&schedule.response, 1}, fit.response);
  VectorXd previous = VectorXd::Zero(sums.rows());
  for (VectorXd sum : sums.colwise()) {
    fit.losses.push_back(sum_of_terms(whole, sum)->variance());
    sum(of_response).setZero();
    complete_all(whole, variables, sum);
    fit.components.push_back(sum - previous);
    previous = sum;
  }
  for (Index v = 0; v < result.rises.rows(); ++v)
    result.rises.row(v) = rises_of(whole, variables[v].term, fit, previous);
  return result;
}

}  // namespace nostra
