#pragma once

#include <span>

#include "support/index.hpp"

namespace nostra {

// How many of the sorted values are at most x. It has no branch that depends on the data, since
// the processor could not predict one.
inline Index count_at_most(std::span<const double> sorted, double x) {
  Index base = 0, length = std::ssize(sorted);
  for (; length > 4; length -= length / 2) {
    base += sorted[base + length / 2] <= x ? length / 2 : 0;
  }
  Index count = base;
  for (Index i = 0; i < length; ++i) count += sorted[base + i] <= x;
  return count;
}

}  // namespace nostra
