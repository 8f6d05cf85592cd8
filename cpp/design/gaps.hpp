// Where there are no data, nothing holds a polynomial down: between the bulk of a column and one
// far value, a spline can swing to many times the range of the response.
#pragma once

#include "design/curves.hpp"

namespace nostra {

// Wherever the spline's curve swings between two neighbouring training values, makes it run
// straight from the one to the other. A swing is a peak or a dip that lies more than a quarter of
// `spread`, the term's standard deviation, beyond the curve at both values. No fitted value
// changes.
void bridge_gaps(Curve& curve, double spread, const Basis& basis, const Column& training,
                 const double* weights);

}  // namespace nostra
