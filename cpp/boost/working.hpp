// A family's loss near the present scores, as a weighted least-squares problem for each output.
#pragma once

#include "objective/family.hpp"

namespace nostra {

// The outputs that are boosted. Unlike the family, which has a reference class, this gives each of
// three or more nominal classes a score of its own, so that all of them shrink alike.
inline Index boosted_outputs(const Family& family) {
  return family.outputs() == 1 ? 1 : family.outputs() + 1;
}

struct Working {
  ArrayXd loss;         // half the deviance of each row
  ArrayXXd residuals;   // minus the gradient, a column per output
  ArrayXXd curvatures;  // the diagonal of the Hessian, likewise
};

// `rows.scores` has a column per boosted output.
Working linearise(const Family& family, const Scored& rows);

}  // namespace nostra
