// Fitted terms as plain curves, which need no basis to be evaluated.
#pragma once

#include "design/sample.hpp"

namespace nostra {

// A piecewise polynomial. Piece i holds from breaks[i - 1] up to breaks[i]; it is a row of `table`,
// in powers of x - breaks[max(i - 1, 0)] from the constant up. Without breaks, x is a category
// code and `table` has a value for each; or, if the plane has cells, x is a place among those.
struct Curve {
  std::vector<double> breaks, table;
  double missing = 0;
  std::vector<double> special, special_values;  // numbers that lie off the polynomials
  Plane plane = {};
};

// The term with coefficients c, centred on the sample. A spline is flat beyond its range.
Curve curve_of(const Moments& moments, const double* c);

// The curves of some terms, for each of several outputs.
struct Curves {
  std::vector<Index> terms;
  std::vector<std::vector<Curve>> by_output;
};

// The curves of `terms`, with a column of c per output, as a model predicts from them: straight
// across the gaps in which they would swing (see gaps.hpp). If c is a component of a larger `sum`,
// the swings of that decide. `training` has a column per term of the layout; `weights` may be null.
Curves curves_of(const Sample& sample, std::vector<Index> terms, const MatrixXd& c,
                 std::span<const Column> training, const double* weights,
                 const VectorXd* sum = nullptr);

// A view of a curve, with the column to evaluate it on and the column of the result to add it to.
struct AppliedCurve {
  Column column;
  std::span<const double> breaks, table;
  double missing = 0;
  std::span<const double> special, special_values;
  Index output = 0;
  Plane plane = {};
};

inline AppliedCurve applied(const Curve& curve, const Column& column, Index output) {
  return {column,        curve.breaks,         curve.table, curve.missing,
          curve.special, curve.special_values, output,      curve.plane};
}

// Adds each curve's values to its column of `out`, which is column-major. Returns the number of
// missing values that each curve met.
std::vector<Index> add_curves(std::span<const AppliedCurve> curves, double* out);

// Adds a curve of categories at fractional codes, by straight lines between neighbours.
void add_between_codes(const Curve& curve, const Column& codes, double* out);

// Rows by outputs: the sum of the terms. There is a column per term of the layout.
MatrixXd sum_curves(const Curves& curves, std::span<const Column> columns);

}  // namespace nostra
