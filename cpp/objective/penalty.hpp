// The elastic net, on whole terms.
#pragma once

#include <algorithm>

namespace nostra {

// lasso * sum|w| + ridge * sum(w^2) / 2, where w is a term's standard deviation.
struct Penalty {
  double lasso = 0, ridge = 0;

  bool is_zero() const { return lasso == 0 && ridge == 0; }
  double of(double weight) const { return weight * (lasso + ridge * weight / 2); }
  double shrunk(double weight) const { return std::max(weight - lasso, 0.0) / (1 + ridge); }
};

}  // namespace nostra
