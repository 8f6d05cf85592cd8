// Weighted monotone regression, by pooling adjacent violators.
#pragma once

#include <vector>

#include "support/index.hpp"

namespace nostra {

// Keeps its workspace between calls.
class IsotonicRegression {
 public:
  // Fits the sequence, rising (direction 1) or falling (-1), nearest to sums[i] / weights[i].
  // Null weights mean 1. Returns sum(weight * fit^2): the larger, the better the fit.
  double pool(const double* sums, const double* weights, Index size, int direction);

  // Writes the last fit. An entry of weight 0 takes the value of the one before it.
  void write(double* fit) const;

 private:
  struct Block {
    double sum, weight;
    Index begin;
  };
  std::vector<Block> blocks_;
  Index size_ = 0;
  int direction_ = 1;
};

}  // namespace nostra
