// Fitted terms as plain curves, which need no basis to be evaluated.
#pragma once

#include "design/sample.hpp"

namespace nostra {

// A piecewise polynomial. Piece i holds from breaks[i - 1] up to breaks[i]; it is a row of `table`,
// in powers of x - breaks[max(i - 1, 0)] from the constant up. Without breaks, x is a category
// code and `table` has a value for each.
struct Curve {
  std::vector<double> breaks, table;
  double missing = 0;
};

// The term with coefficients c, centred on the sample. A spline is flat beyond its range.
Curve curve_of(const Moments& moments, const double* c);

struct AppliedCurve {
  Column column;
  std::span<const double> breaks, table;
  double missing = 0;
  Index output = 0;
};

// Adds each curve's values to its column of `out`, which is column-major.
void add_curves(std::span<const AppliedCurve> curves, double* out);

}  // namespace nostra
