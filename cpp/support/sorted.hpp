// Searches among sorted numbers.
#pragma once

#include <cstdint>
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

// The same for each of `count` values, at most 256. With few sorted values, comparing against
// them all is faster than searching, because the compiler vectorises it.
inline void count_at_most(std::span<const double> sorted, const double* x, Index count,
                          std::int32_t* out) {
  if (sorted.size() > 8) {
    for (Index i = 0; i < count; ++i)
      out[i] = static_cast<std::int32_t>(count_at_most(sorted, x[i]));
    return;
  }
  double totals[256];
  for (Index i = 0; i < count; ++i) totals[i] = 0;
  for (const double point : sorted) {
    for (Index i = 0; i < count; ++i) totals[i] += point <= x[i] ? 1.0 : 0.0;
  }
  for (Index i = 0; i < count; ++i) out[i] = static_cast<std::int32_t>(totals[i]);
}

}  // namespace nostra
