#include "solve/backfitter.hpp"

#include "support/interrupt.hpp"

namespace nostra {

Backfitter::Backfitter(const Sample& sample, Residual& residual, std::vector<Variable> predictors,
                       std::optional<Variable> response)
    : sample_(sample),
      residual_(residual),
      variables_(std::move(predictors)),
      predictors_(std::ssize(variables_)),
      coefficients_(VectorXd::Zero(sample.layout().size())) {
  if (response)
    variables_.push_back(
        {response->term, response->shape, response->shape == Shape::monotone ? -1 : 0});
  Index largest = 0;
  for (const Variable& variable : variables_) {
    if (variable.term < 0 || variable.term >= sample.layout().terms()) {
      throw std::out_of_range("a variable names a term that the sample lacks");
    }
    if (std::ssize(all_predictors_) < predictors_)
      all_predictors_.push_back(std::ssize(all_predictors_));
    demanded_.push_back(variable.direction);
    costs_.push_back(sample.cost(variable.term));
    largest = std::max(largest, sample.layout().size(variable.term));
  }
  taken_ = demanded_;
  zero_.resize(variables_.size(), true);
  projections_.resize(variables_.size());
  products_ = proposal_ = change_ = VectorXd::Zero(largest);
  if (response) {
    const Moments& own = moments(predictors_);
    VectorXd start = -own.line();
    // A response that is constant in a fold keeps its units, for scoring the held-out rows.
    if (!own.basis().spans_constant() && start.isZero(0)) start.setConstant(-1);
    assign(predictors_, start.data());
  }
}

double Backfitter::propose(Index v) {
  if ((operations += costs_[v]) > next_check_) {
    check_interrupt();
    next_check_ = operations + 1e6;
  }
  const Moments& own = moments(v);
  const Index size = own.size();
  const double* current = &coefficients_[offset(v)];
  residual_.products(variables_[v].term, products_.data());
  if (!zero_[v]) own.add_covariances(current, products_.data());
  if (!projections_[v]) projections_[v] = make_projection(own, variables_[v].shape);
  taken_[v] = projections_[v]->project(products_.data(), demanded_[v], proposal_.data());

  if (v == predictors_ || !penalty.is_zero()) {
    // A projection's variance is its covariance with the target.
    const double weight = std::sqrt(std::max(dot(proposal_.data(), products_.data(), size), 0.0));
    if (v == predictors_ && !(weight > 1e-9)) return change_.setZero(), 0;  // nothing predicts it
    const double wanted = v == predictors_ ? 1 : penalty.shrunk(weight);
    const double factor = wanted > 0 ? wanted / weight : 0;
    if (factor == 0 && zero_[v]) return change_.head(size).setZero(), 0;
    for (Index i = 0; i < size; ++i) proposal_[i] *= factor;
  }
  for (Index i = 0; i < size; ++i) change_[i] = current[i] - proposal_[i];
  return std::sqrt(own.variance(change_.data()));
}

void Backfitter::accept(Index v, double fraction) {
  const double* current = &coefficients_[offset(v)];
  if (fraction != 1) {
    for (Index i = 0; i < moments(v).size(); ++i) proposal_[i] = current[i] - fraction * change_[i];
  }
  assign(v, proposal_.data());
}

void Backfitter::assign(Index v, const double* c) {
  double* current = &coefficients_[offset(v)];
  bool changed = false, zero = true;
  for (Index i = 0, size = moments(v).size(); i < size; ++i) {
    change_[i] = current[i] - c[i];
    current[i] = c[i];
    changed |= change_[i] != 0;
    zero &= c[i] == 0;
  }
  zero_[v] = zero;
  if (changed) residual_.add(variables_[v].term, change_.data());
}

void Backfitter::assign_predictors(const VectorXd& all) {
  for (Index v = 0; v < predictors_; ++v) assign(v, &all[offset(v)]);
}

double Backfitter::sweep(std::span<const Index> visit) {
  double largest = 0;
  for (const Index v : visit) {
    const double change = propose(v);
    if (change > 0 || (v < predictors_ && !zero_[v])) accept(v);
    largest = std::max(largest, change);
  }
  return largest;
}

double Backfitter::loss(std::span<const Index> penalised) const {
  double total = residual_.variance();
  if (penalty.is_zero()) return total;
  for (const Index v : penalised) {
    if (v < predictors_ && !zero_[v]) total += 2 * penalty.of(weight(v));
  }
  return total;
}

}  // namespace nostra
