#include "multivariate/features.hpp"

#include <utility>

#include "scaling/completion.hpp"
#include "support/interrupt.hpp"

namespace nostra {

Quantifier::Quantifier(const Sample& sample, const Variable& variable, bool passive)
    : moments_(sample.moments(variable.term)),
      variable_(variable),
      offset_(sample.layout().offset(variable.term)),
      constant_(sample.layout().size()),
      skips_missing_(passive && missing_share(moments_) > 0),
      projection_(make_projection(moments_, variable.shape)),
      c_(moments_.line()),
      target_(c_.size()),
      nearest_(c_.size()),
      mean_(moments_.mean(c_.data())) {
  const Index freedom = degrees_of_freedom(moments_, variable.shape, nullptr) - skips_missing_;
  is_flexible_ = freedom > 1;
  if (freedom > 0 && c_.isZero(0)) {  // only missing values or special codes vary
    Noise noise(0);
    randomise(noise);
  }
}

double Quantifier::loading(const double* products) const {
  return dot(c_.data(), products + offset_, c_.size()) - mean_ * products[constant_];
}

VectorXd Quantifier::loadings(const MatrixXd& products) const {
  VectorXd result(products.cols());
  for (Index d = 0; d < result.size(); ++d) result[d] = loading(&products(0, d));
  return result;
}

void Quantifier::aim(const MatrixXd& products, const VectorXd& direction) {
  target_ = -products.row(constant_).dot(direction) * moments_.means();
  dense().add_columns(&products(offset_, 0), products.rows(), direction.data(), direction.size(),
                      target_.data(), target_.size());
  project_target();
}

void Quantifier::project_target() {
  if (skips_missing_) {
    // Centre the target on the rows that answered, and make it 0 in the others.
    const double answered = std::max(1 - missing_share(moments_), kRankTolerance);
    target_ += target_[0] / answered * moments_.means();
    target_[0] = 0;
  }
  const int asked = variable_.shape == Shape::free ? kUnconstrained : kEitherDirection;
  const int found = projection_->project(target_.data(), asked, nearest_.data());
  const double variance = moments_.variance(nearest_.data());
  if (!(variance > 1e-24)) return;
  c_ = nearest_ / std::sqrt(variance);
  mean_ = moments_.mean(c_.data());
  direction_ = found;
}

// Loadings and transformation alternate. That can end in a local optimum, so each axis is a start.
void Quantifier::fit(const MatrixXd& products, double tolerance) {
  if (!is_flexible_) return;
  check_interrupt();
  auto best = std::tuple(c_, mean_, direction_);
  double most = loadings(products).squaredNorm();
  for (Index axis = 0; axis < products.cols(); ++axis) {
    VectorXd direction = VectorXd::Unit(products.cols(), axis);
    for (Index step = 0; step < 1000; ++step) {
      aim(products, direction);
      const VectorXd last = std::exchange(direction, loadings(products));
      if ((direction - last).norm() <= tolerance) break;
    }
    if (direction.squaredNorm() > most + 1e-14) {
      most = direction.squaredNorm();
      best = {c_, mean_, direction_};
    }
  }
  std::tie(c_, mean_, direction_) = best;
}

void Quantifier::randomise(Noise& noise) {
  noise.fill(nearest_.data(), nearest_.size());
  moments_.add_covariances(nearest_.data(), target_.setZero().data());
  project_target();
}

// An ordered transformation rises, unless it was declared to fall. A free one leans the way of the
// line or, if it is uncorrelated with that, starts low.
void Quantifier::finish() {
  double sign = variable_.direction == -1 ? -direction_ : direction_;
  if (variable_.shape == Shape::free) {
    sign = moments_.covariance(c_.data(), moments_.line().data());
    for (Index i = 0; i < c_.size() && std::abs(sign) < 1e-7; ++i) sign = mean_ - c_[i];
  }
  if (sign < 0) c_ = -c_;
  complete(moments_, variable_.shape, c_.data());
  mean_ = moments_.mean(c_.data());
}

Features::Features(const Answers& answers, std::span<const Item> items, bool passive)
    : items_(std::ssize(items)), functions_(answers.size() - 1) {
  const Sample& sample = answers.sample();
  for (Index k = 0; k < items_; ++k) {
    const auto& [variable, weight, multiple] = items[k];
    const Index offset = sample.layout().offset(variable.term);
    if (!multiple) {
      singles_.push_back(
          {k, offset, weight > 0 ? size_++ : -1, std::sqrt(weight), {sample, variable, passive}});
      continue;
    }
    const Moments& moments = sample.moments(variable.term);
    for (Index i = passive && moments.basis().has_missing; i < moments.size(); ++i) {
      const double share = moments.means()[i];  // a resample may lack a category
      if (weight > 0)
        categories_.push_back({offset + i, size_++, share > 0 ? std::sqrt(weight / share) : 0});
    }
  }
}

bool Features::is_flexible() const { return std::ranges::any_of(singles_, &Single::varies); }

VectorXd Features::combine(const double* shares) const {
  VectorXd c = VectorXd::Zero(functions_ + 1);
  for (const auto& [function, feature, scale] : categories_) c[function] = scale * shares[feature];
  for (const Single& single : singles_) {
    if (single.feature < 0) continue;
    const double factor = single.root_weight * shares[single.feature];
    const VectorXd& own = single.quantifier.coefficients();
    add_scaled(factor, own.data(), &c[single.offset], own.size());
    c[functions_] -= factor * single.quantifier.mean();
  }
  return c;
}

void Features::load(const double* products, double* loadings) const {
  for (const auto& [function, feature, scale] : categories_)
    loadings[feature] = scale * products[function];
  for (const Single& single : singles_) {
    if (single.feature >= 0)
      loadings[single.feature] = single.root_weight * single.quantifier.loading(products);
  }
}

void Features::aim(const MatrixXd& products, const MatrixXd& loadings) {
  VectorXd direction;
  for (Single& single : singles_) {
    if (!single.varies()) continue;
    direction = loadings.row(single.feature) / single.root_weight;
    single.quantifier.aim(products, direction);
  }
}

void Features::fit(const MatrixXd& products, double tolerance) {
  for (Single& single : singles_) {
    if (single.varies()) single.quantifier.fit(products, tolerance);
  }
}

void Features::randomise(Noise& noise) {
  for (Single& single : singles_) {
    if (single.varies()) single.quantifier.randomise(noise);
  }
}

std::pair<VectorXd, MatrixXd> Features::finish(const MatrixXd& products) {
  VectorXd c = VectorXd::Zero(functions_);
  MatrixXd loadings = MatrixXd::Zero(items_, products.cols());
  for (Single& single : singles_) {
    Quantifier& own = single.quantifier;
    if (single.feature < 0) own.fit(products, 1e-11);
    own.finish();
    c.segment(single.offset, own.coefficients().size()) = own.coefficients();
    for (Index d = 0; d < products.cols(); ++d)
      loadings(single.item, d) = own.loading(&products(0, d));
  }
  return {c, loadings};
}

}  // namespace nostra
