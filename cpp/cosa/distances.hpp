// The distance D between two objects, and what one evaluation tells of its later values.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "cosa/objects.hpp"

namespace nostra::cosa {

struct Pair {
  int first, second;
};

// Lines that enclose D, from the eta at which it was measured on, while both objects keep their
// weights. D rises with eta and is concave in it, so it lies under its tangent and, up to the
// horizon at twice that eta, over its chord. As constructed, they say nothing.
struct Bounds {
  float floor = 0, floor_slope = 0, horizon = 0;
  float ceiling = INFINITY, ceiling_slope = 0;

  float lower(float eta) const { return floor + floor_slope * std::min(eta, horizon); }
  float upper(float eta) const { return ceiling + ceiling_slope * eta; }
  bool measured_at(float eta) const { return horizon == 2 * eta; }
};

struct Measurement {
  double distance;  // infinite if the objects share no weight
  Bounds bounds;
};

struct Metric {
  double eta;
  bool whole;  // the larger of the two objects' own distances, not the larger weight per attribute
};

// Measures pairs in the precision of T. In double precision the distance is the definitive one: it
// depends on neither the order of the two objects nor the other pairs. In single precision, which
// is three times as fast, only the bounds can be relied on.
template <class T>
std::vector<Measurement> measure(const Objects& objects, Metric metric,
                                 std::span<const Pair> pairs);

}  // namespace nostra::cosa
