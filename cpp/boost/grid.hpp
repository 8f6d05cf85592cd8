// The grid of a pair of predictors, and the two passes between it and the rows.
#pragma once

#include <cstdint>
#include <vector>

#include "scaling/linear.hpp"

namespace nostra {

// One number for each of four folds. The folds visit the same cells in the same order, so one
// instruction serves them all.
constexpr Index kLanes = 4;
using Lanes = float __attribute__((vector_size(kLanes * sizeof(float))));

using LaneMask = decltype(Lanes{} > 0);  // true or false in each fold

inline bool any(LaneMask mask) { return mask[0] | mask[1] | mask[2] | mask[3]; }
inline float total(Lanes values) { return values[0] + values[1] + values[2] + values[3]; }

using LaneRows = std::vector<Lanes>;  // an entry per row
using Table = std::vector<Lanes>;     // an entry per point of a grid; the second axis runs fastest

// One predictor as a few points, with each row at or between them.
struct PairAxis {
  // `positions` run from 0 to the number of points less 1, which is the rows of `own_shapes`.
  PairAxis(const VectorXd& positions, Index points_apart, MatrixXd own_shapes);

  Index size;
  Index apart;      // leading points without an order: missing values, codes, categories
  MatrixXd shapes;  // centred functions of the points, whose products are tried

  std::vector<std::uint16_t> below;  // per row: the point at or below it
  std::vector<float> fractions;      // of the way to the next; empty if every row is at a point
};

// A table's value in a row is the bilinear interpolation of the points around it.
struct Grid {
  const PairAxis &first, &second;

  Index size() const { return first.size * second.size; }

  // Shares out each row's value among the points around it.
  void sum(const LaneRows& values, Table& sums) const;

  // Adds the table to the rows' scores.
  void add(const Table& table, LaneRows& scores) const;

  // The same, and the residuals fall by the curvature times the change.
  void step(const Table& table, const LaneRows& curvatures, LaneRows& scores,
            LaneRows& residuals) const;
};

}  // namespace nostra
