#pragma once

#include "scaling/linear.hpp"

namespace nostra {

// The x >= 0 that minimises |Ax - b|. It factors A itself, so it stays accurate where A'A would
// not.
VectorXd nnls(MatrixXd a, VectorXd b);

}  // namespace nostra
