// The table as principal components see it: what a sum of transformed variables, turned into object
// scores, has in common with each basis function.
//
// A vector here has an entry per basis function, and a last one for the constant 1.
#pragma once

#include "design/sample.hpp"

namespace nostra {

inline double missing_share(const Moments& moments) {
  return moments.basis().has_missing ? moments.means()[0] : 0;
}

class Answers {
 public:
  // `sample` is under the case weights w. A row counts by the share r of the variables that it
  // answered, and `pooled` is the same rows under w / r; `answered` is the mean of r. Unless
  // missing values are passive r is 1, and the two samples are the same.
  Answers(const Sample& sample, const Sample& pooled, double answered);

  const Sample& sample() const { return sample_; }
  Index size() const { return means_.size(); }

  // The mean, and the mean square, of each function under w.
  const VectorXd& means() const { return means_; }
  const VectorXd& squares() const { return squares_; }

  // The sum z with coefficients c gives the scores x = z / r - centre, whose mean under w r is 0.
  double centre(const double* c) const { return dot(means_.data(), c, size()) / answered_; }

  // Writes the mean of x times each function, and last the mean of x.
  void products(const double* c, double* out) const;

 private:
  const Sample &sample_, &pooled_;
  double answered_;
  VectorXd means_, pooled_means_, squares_;
};

}  // namespace nostra
