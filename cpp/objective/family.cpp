#include "objective/family.hpp"

#include <cfloat>
#include <stdexcept>

#include "simd/exponential.hpp"

namespace nostra {
namespace {

ArrayXd exp_of(ArrayXd x) {
  exponential_kernels().exp(x.data(), x.size());
  return x;
}

// The log of 0 is taken as that of the least positive number, so that 0 log 0 is 0.
ArrayXd log_of(ArrayXd x) {
  x = x.max(DBL_MIN);
  exponential_kernels().log(x.data(), x.size());
  return x;
}

// The softplus log(1 + exp(z)), and its first two derivatives, without overflow.
struct Softplus {
  explicit Softplus(const ArrayXd& z) : value(z.size()), slope(z.size()), curvature(z.size()) {
    const ArrayXd small = exp_of(-z.abs());
    value = z.max(0.0) + log_of(1 + small);
    for (Index i = 0; i < z.size(); ++i) {
      const double likelier = 1 / (1 + small[i]), other = small[i] * likelier;
      slope[i] = z[i] > 0 ? likelier : other;
      curvature[i] = likelier * other;
    }
  }

  ArrayXd value, slope, curvature;
};

Index class_of(double code, Index classes) {
  if (!(code >= 0 && code < classes)) throw std::invalid_argument("a class code is out of range");
  return static_cast<Index>(code);
}

Index checked_count(Index classes) {
  if (classes < 2) throw std::invalid_argument("a family of classes needs at least two");
  return classes;
}

}  // namespace

void Binomial::evaluate(const Scored& rows, bool, RowDerivatives& out) const {
  const ArrayXd sign = 1 - 2 * rows.y;  // turns the score into the log odds of the other class
  const Softplus wrong(sign * rows.scores.col(0));
  out.loss = wrong.value;
  out.gradient = sign * wrong.slope;
  out.hessian = wrong.curvature;
}

Multinomial::Multinomial(Index classes) : classes_(checked_count(classes)) {}

void Multinomial::evaluate(const Scored& rows, bool with_hessian, RowDerivatives& out) const {
  const Index count = rows.y.size();
  const ArrayXd largest = rows.scores.rowwise().maxCoeff().max(0.0);
  ArrayXXd shares(count, outputs());
  for (Index k = 0; k < outputs(); ++k) shares.col(k) = exp_of(rows.scores.col(k) - largest);
  const ArrayXd total = exp_of(-largest) + shares.rowwise().sum();
  shares.colwise() /= total;
  out.loss = largest + log_of(total);
  out.gradient = shares;
  for (Index i = 0; i < count; ++i) {
    if (const Index k = class_of(rows.y[i], classes_) - 1; k >= 0)
      out.loss[i] -= rows.scores(i, k), out.gradient(i, k) -= 1;
  }
  if (!with_hessian) return;
  out.hessian.resize(count, pair_of(outputs(), 0));
  for (Index k = 0; k < outputs(); ++k) {
    for (Index l = 0; l <= k; ++l)
      out.hessian.col(pair_of(k, l)) = shares.col(k) * (double(k == l) - shares.col(l));
  }
}

Cumulative::Cumulative(Index classes) : classes_(checked_count(classes)) {}

// A class between thresholds a and b has the loss
//   softplus(a - score) + softplus(score - b) - log(1 - exp(a - b)),
// where the outer thresholds are infinite. The last part is the same for all of a class's rows.
void Cumulative::evaluate(const Scored& rows, bool with_hessian, RowDerivatives& out) const {
  const Index count = rows.y.size();
  ArrayXd bounds(classes_ + 1), lower(count), upper(count);
  bounds << -INFINITY, 0, rows.thresholds, INFINITY;
  const ArrayXd widths = bounds.tail(classes_) - bounds.head(classes_);
  const ArrayXd narrowness = -(-(-widths).expm1()).log(), push = 1 / widths.expm1();
  for (Index i = 0; i < count; ++i) {
    const Index k = class_of(rows.y[i], classes_);
    lower[i] = bounds[k], upper[i] = bounds[k + 1];
  }
  const Softplus below(lower - rows.scores.col(0)), above(rows.scores.col(0) - upper);
  out.loss = below.value + above.value;
  out.gradient.setZero(count, parameters());
  out.gradient.col(0) = above.slope - below.slope;
  if (with_hessian) {
    out.hessian.setZero(count, pair_of(parameters(), 0));
    out.hessian.col(0) = below.curvature + above.curvature;
  }
  for (Index i = 0; i < count; ++i) {
    const auto k = static_cast<Index>(rows.y[i]);  // its thresholds are parameters k - 1 and k
    out.loss[i] += widths[k] > 0 ? narrowness[k] : INFINITY;
    const double stiffness = push[k] * (1 + push[k]);
    const auto add_threshold = [&](Index parameter, double slope, double curvature) {
      if (parameter < 1 || parameter > thresholds()) return;
      out.gradient(i, parameter) = slope;
      if (!with_hessian) return;
      out.hessian(i, pair_of(parameter, 0)) = -curvature;
      out.hessian(i, pair_of(parameter, parameter)) = curvature + stiffness;
      if (parameter == k && k > 1) out.hessian(i, pair_of(k, k - 1)) = -stiffness;
    };
    add_threshold(k - 1, below.slope[i] + push[k], below.curvature[i]);
    add_threshold(k, -above.slope[i] - push[k], above.curvature[i]);
  }
}

void Gaussian::evaluate(const Scored& rows, bool, RowDerivatives& out) const {
  out.gradient = rows.scores.col(0) - (rows.y - center_) / unit_;
  out.loss = out.gradient.col(0).square() / 2;
  out.hessian.setOnes(rows.y.size(), 1);
}

void Poisson::evaluate(const Scored& rows, bool, RowDerivatives& out) const {
  const ArrayXd mean = exp_of(rows.scores.col(0));
  out.loss = mean - rows.y + rows.y * (log_of(rows.y) - rows.scores.col(0));
  out.gradient = mean - rows.y;
  out.hessian = mean;
}

void Gamma::evaluate(const Scored& rows, bool, RowDerivatives& out) const {
  const ArrayXd log_ratio = log_of(rows.y) - rows.scores.col(0), ratio = exp_of(log_ratio);
  out.loss = ratio - 1 - log_ratio;
  out.gradient = 1 - ratio;
  out.hessian = ratio;
}

Tweedie::Tweedie(double power) : power_(power) {
  if (!(power > 1 && power < 2)) throw std::invalid_argument("the power must lie between 1 and 2");
}

void Tweedie::evaluate(const Scored& rows, bool, RowDerivatives& out) const {
  const double a = 1 - power_, b = 2 - power_;
  const ArrayXd falling = rows.y * exp_of(a * rows.scores.col(0));
  const ArrayXd rising = exp_of(b * rows.scores.col(0));
  out.loss = rows.y * exp_of(a * log_of(rows.y)) / (a * b) - falling / a + rising / b;
  out.gradient = rising - falling;
  out.hessian = b * rising - a * falling;
}

}  // namespace nostra
