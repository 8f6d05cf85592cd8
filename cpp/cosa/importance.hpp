// How tight each attribute is within groups of objects.
#pragma once

#include <span>

#include "support/index.hpp"

namespace nostra::cosa {

// Each attribute's values in rising order, with the missing ones (NaN) last.
struct SortedColumns {
  Index object_count = 0;
  std::span<const double> values;  // attributes x objects
  std::span<const Index> objects;  // whose value each is
  std::span<const double> ranges;  // interquartile; 0 if constant. Ignored for categories.
  std::span<const bool> categorical;
};

// Writes groups x attributes importances, given groups x objects flags of membership.
void measure_importance(const SortedColumns& columns, std::span<const bool> memberships,
                        double* importances);

}  // namespace nostra::cosa
