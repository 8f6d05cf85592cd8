// The distribution of each column, from which Python chooses levels, knots and bins.
#pragma once

#include <optional>
#include <vector>

#include "data/column.hpp"

namespace nostra {

struct SummaryRequest {
  Column column;
  Index n_categories = -1;  // if the column holds codes
  // The quantiles that must come out right. Without them, every distinct value is kept.
  std::optional<std::vector<double>> probabilities;
};

// Sorted values and their weights; for codes, just a weight per category.
//
// Where many values would have to be sorted, `complete` is false: the extremes and the values
// around the requested quantiles are kept, and elsewhere one value carries the weight of its
// neighbours. Those quantiles are then exact, and all others close.
struct Summary {
  std::vector<double> values, weights;
  double missing = 0;
  bool complete = true;
};

// Weights are positive, or null.
std::vector<Summary> summarise(std::span<const SummaryRequest> requests, const double* weights);

}  // namespace nostra
