// Weak fits of a surface to a residual: a product of two shapes, a shape for each category, local
// means, or a small tree.
#pragma once

#include <memory>

#include "boost/detail.hpp"
#include "boost/grid.hpp"

namespace nostra {

class SurfaceFit {
 public:
  virtual ~SurfaceFit() = default;

  // Writes the fit, given the residuals summed on the grid.
  virtual void fit(const Table& sums, Table& out) const = 0;

  // About how many parameters a fit spends, in each fold.
  Lanes df() const { return df_; }

 protected:
  Lanes df_ = Lanes{} + 1;
};

// All the weak fits of one grid, under one set of weights. Each fold takes its own best.
class SurfaceFits {
 public:
  // `row_weight` is the mean of the rows' curvatures.
  SurfaceFits(const Grid& grid, const LaneRows& curvatures, Lanes row_weight, Detail detail);

  // Writes the best fit, and returns its merit: its gain per parameter. `room` is for scratch.
  Lanes propose(const Table& sums, Table& best, Table& room) const;

  // The fall in the weighted sum of squares, were this table added.
  Lanes gain(const Table& sums, const Table& table) const;

 private:
  Table weights_;
  std::vector<std::unique_ptr<SurfaceFit>> fits_;
};

}  // namespace nostra
