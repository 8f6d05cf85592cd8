// Where there are no data, nothing holds a polynomial down: between the bulk of a column and one
// far value, a spline can swing to many times the range of the response.
#pragma once

#include "design/curves.hpp"

namespace nostra {

// Two neighbouring training values. On a cycle, one may lie a period beyond the range.
struct Gap {
  double from, to;
};

// The gaps in which a spline's curve swings. A swing is a peak or a dip that lies more than a
// quarter of `spread`, the term's standard deviation, beyond the curve at both ends of the gap.
std::vector<Gap> find_swings(const Curve& curve, double spread, const Basis& basis,
                             const Column& training, const double* weights);

// Makes the curve run straight across each gap. No fitted value changes.
void bridge_gaps(Curve& curve, std::span<const Gap> gaps, const Basis& basis);

}  // namespace nostra
