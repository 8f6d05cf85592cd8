// The normal prior that shrinks a term. It falls into independent parts, each with one variance.
#pragma once

#include <vector>

#include "solve/unknowns.hpp"

namespace nostra {

// With variance s^2, the part's density is that of `rank` independent contrasts of the unknowns u:
// it is proportional to exp(-u' precision u / (2 s^2)) / s^rank.
struct PriorPart {
  enum class Kind {
    slope,       // of the straight line through an ordered term
    bends,       // the differences between neighbouring coefficients, less the line's
    categories,  // nominal categories about their mean, or values apart about the other rows' mean
  };

  Kind kind;
  Index rank;
  MatrixXd precision;
};

// The ranks add up to the number of unknowns, unless the variable is constant.
std::vector<PriorPart> prior_parts(const Unknowns& unknowns);

}  // namespace nostra
