// The scales along which an ordered variable is fitted. Each has an entry per ordered function:
// those that follow the indicators of missing values and special codes.
#pragma once

#include "scaling/moments.hpp"

namespace nostra {

// The variable itself, held flat near its ends so that a few extreme rows cannot lever a line. It
// runs on past those edges for `reach` times the distance between them, which may be infinite.
VectorXd clipped_values(const Moments& moments, double rows, double reach = 0);

// Strictly rising from about 0 to 1. Curves are smooth along this axis.
VectorXd smoothing_axis(const Moments& moments, double rows);

// The same, but a smooth function of the values. Ranks are not: they follow every chance cluster.
VectorXd bending_axis(const Moments& moments);

}  // namespace nostra
