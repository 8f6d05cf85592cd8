#pragma once

#include "design/design.hpp"

namespace nostra {

// The weighted sums of products of all the basis functions and, last, the constant 1, in one pass
// and with no copy of the data. They add across sets of rows.
MatrixXd cross_products(const Design& design, const Rows& rows);

}  // namespace nostra
