// Weak fits of one variable to a residual, from coarse to fine. Boosting adds up many of them.
#pragma once

#include <memory>

#include "scaling/projection.hpp"

namespace nostra {

struct Resolution {
  enum class Kind {
    line,             // a straight line, or the shift of the missing values or of a special code
    curve,            // a curve of about `df` parameters, by a penalty on its bends
    walk,             // the same by a penalty on its slopes, which follows sharper turns
    bend,             // a curve along an axis that has no kinks itself
    step,             // the best single step
    categories,       // a mean per category or value, shrunk to about `df` parameters
    labels,           // the same, but only for categories without an order
    many_categories,  // the same, with parameters in proportion to the number of categories
  };
  Kind kind;
  double df = 0;
};

class Smoother {
 public:
  virtual ~Smoother() = default;

  // Writes the coefficients c of the fit. `products` are the covariances of the variable's basis
  // functions with the residual.
  virtual void fit(const double* products, double* c) = 0;

  // About how many parameters a fit spends.
  double df() const { return df_; }

 protected:
  double df_ = 1;
};

// The smoothers of this resolution that suit the variable, which may be none. They refer to
// `moments`. `rows` is the total weight of the sample.
std::vector<std::unique_ptr<Smoother>> make_smoothers(const Moments& moments, Shape shape,
                                                      Resolution resolution, double rows);

// What a linear model fits for an ordered variable, as columns of coefficients with variance 1: the
// indicators of its missing values and special codes, and then its line if it varies. For `reach`,
// see clipped_values().
MatrixXd straight_functions(const Moments& moments, Shape shape, double rows, double reach = 0);

}  // namespace nostra
