// The coefficients that a sample leaves open, and the number that it determines.
#pragma once

#include "scaling/projection.hpp"

namespace nostra {

// Settles c wherever no row does, leaving the fitted values as they are. Absent nominal categories
// and absent missing values go to the mean, absent ordered categories between their neighbours,
// and a spline takes the least squared differences between neighbouring coefficients.
void complete(const Moments& moments, Shape shape, double* c);

// The free parameters of a transformation besides the constant. A monotone one with coefficients
// `c` loses one for each tie; without `c`, it has none.
Index degrees_of_freedom(const Moments& moments, Shape shape, const double* c);

}  // namespace nostra
