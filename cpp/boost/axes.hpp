// The scales along which an ordered variable is fitted. Each has an entry per ordered function.
#pragma once

#include "scaling/moments.hpp"

namespace nostra {

// How many functions at the start of the basis are indicators that stand outside the order.
inline Index leading_indicators(const Moments& moments) { return moments.basis().has_missing; }

// The share of the rows that lie in the ordered functions.
inline double ordered_share(const Moments& moments) {
  return 1 - moments.means().head(leading_indicators(moments)).sum();
}

// The variable itself, held flat near its ends so that a few extreme rows cannot lever a line. It
// runs on past those edges for `reach` times the distance between them, which may be infinite.
VectorXd clipped_values(const Moments& moments, double rows, double reach = 0);

// Strictly rising from about 0 to 1. Curves are smooth along this axis.
VectorXd smoothing_axis(const Moments& moments, double rows);

}  // namespace nostra
