#pragma once

#include <cstddef>

namespace nostra {

// Signed, like Eigen's and NumPy's.
using Index = std::ptrdiff_t;

}  // namespace nostra
