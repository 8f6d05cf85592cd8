// Squared error. The response is a term like the predictors', stored with its sign reversed, so the
// sum of all the terms is minus the residual. A sample's covariances then give the loss at once.
#pragma once

#include "design/sample.hpp"

namespace nostra {

// The standard deviation of a numeric response, in its own units; 1 for a transformed one.
double response_unit(const Sample& sample, Index term, const VectorXd& c);

// The residual that is the sum of all the terms in c.
std::unique_ptr<Residual> sum_of_terms(const Sample& sample, const VectorXd& c);

// The mean square, on held-out rows, of a sum of terms that is centred on the training rows.
class HeldOutError {
 public:
  HeldOutError(const Sample& training, const Sample& held_out);

  // Quick when c differs from the last one in few terms.
  double operator()(const VectorXd& c);

 private:
  const Sample& held_out_;
  std::unique_ptr<Residual> residual_;
  VectorXd last_, mean_shifts_;
};

}  // namespace nostra
