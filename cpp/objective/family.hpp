// What a likelihood says about each row: its loss, gradient and Hessian, given its scores.
#pragma once

#include <Eigen/Core>

#include "support/index.hpp"

namespace nostra {

using Eigen::ArrayXd;
using Eigen::ArrayXXd;

// Some rows. A score is on the scale of the link: an intercept, any offset, and a sum of terms.
struct Scored {
  ArrayXd y;           // an amount, or the code of a class from 0 up
  ArrayXXd scores;     // a column per output
  ArrayXd thresholds;  // the family's own parameters, which all rows share
};

// Derivatives are taken in the scores and then in the thresholds: the family's parameters.
struct RowDerivatives {
  ArrayXd loss;       // half the deviance
  ArrayXXd gradient;  // a column per parameter
  ArrayXXd hessian;   // a column per pair of parameters; see pair_of()
};

// The column of the Hessian for parameters a >= b.
constexpr Index pair_of(Index a, Index b) { return a * (a + 1) / 2 + b; }

// The loss must be convex in the parameters. Where they are not allowed, it is not finite.
class Family {
 public:
  virtual ~Family() = default;

  virtual Index outputs() const { return 1; }
  virtual Index thresholds() const { return 0; }
  Index parameters() const { return outputs() + thresholds(); }

  // Fills `out`. Its Hessian may be left as it was unless `with_hessian`.
  virtual void evaluate(const Scored& rows, bool with_hessian, RowDerivatives& out) const = 0;
};

// Two classes. The score is the log odds of class 1.
class Binomial final : public Family {
 public:
  void evaluate(const Scored& rows, bool with_hessian, RowDerivatives& out) const override;
};

// Classes without an order. Score k is the log odds of class k + 1 against class 0.
class Multinomial final : public Family {
 public:
  explicit Multinomial(Index classes);
  Index outputs() const override { return classes_ - 1; }
  void evaluate(const Scored& rows, bool with_hessian, RowDerivatives& out) const override;

 private:
  Index classes_;
};

// Ordered classes. The log odds of a class above k are the score less threshold k. The first
// threshold is 0, since the score has an intercept; the others are parameters, and must rise.
class Cumulative final : public Family {
 public:
  explicit Cumulative(Index classes);
  Index thresholds() const override { return classes_ - 2; }
  void evaluate(const Scored& rows, bool with_hessian, RowDerivatives& out) const override;

 private:
  Index classes_;
};

// Least squares. The mean is center + unit * score, and the loss is in that unit.
class Gaussian final : public Family {
 public:
  Gaussian(double center, double unit) : center_(center), unit_(unit) {}
  void evaluate(const Scored& rows, bool with_hessian, RowDerivatives& out) const override;

 private:
  double center_, unit_;
};

// In the last three, the score is the log of the mean.

class Poisson final : public Family {
 public:
  void evaluate(const Scored& rows, bool with_hessian, RowDerivatives& out) const override;
};

class Gamma final : public Family {
 public:
  void evaluate(const Scored& rows, bool with_hessian, RowDerivatives& out) const override;
};

// The variance grows as the mean to a power strictly between Poisson's 1 and gamma's 2.
class Tweedie final : public Family {
 public:
  explicit Tweedie(double power);
  void evaluate(const Scored& rows, bool with_hessian, RowDerivatives& out) const override;

 private:
  double power_;
};

}  // namespace nostra
