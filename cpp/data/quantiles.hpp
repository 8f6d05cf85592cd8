// Quantiles of a column, from its distinct values in order and the weight of each.
#pragma once

#include <span>

#include "support/index.hpp"

namespace nostra {

// numpy.quantile of the column with each value repeated as often as its weight.
void quantiles(std::span<const double> values, std::span<const double> weights,
               std::span<const double> probabilities, double* out);

// For `count` evenly spaced shares of the weight, from 0 to 1, the first value that reaches each.
void even_ranks(std::span<const double> values, std::span<const double> weights, Index count,
                double* out);

}  // namespace nostra
