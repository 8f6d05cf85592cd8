// An object's weights, from how tight each attribute is among its neighbours.
#pragma once

#include <span>
#include <vector>

#include "cosa/objects.hpp"

namespace nostra::cosa {

// The comparators of Batcher's merge exchange sort on which position size / 2 depends.
std::vector<Comparator> median_network(int size);

// Writes objects.width() spreads: see CosaWeightKernels. `network` is that of neighbors.size().
void measure_spreads(const Objects& objects, Index object, std::span<const int> neighbors,
                     std::span<const Comparator> network, double* spreads);

class WeightRule {
 public:
  WeightRule(int neighbor_count, double lambda)
      : network_(median_network(neighbor_count)), lambda_(lambda) {}

  void update(Objects& objects, Index object, std::span<const int> neighbors) const;

  double operations_per_attribute() const { return 10.0 + std::ssize(network_); }

 private:
  std::vector<Comparator> network_;
  double lambda_;
};

}  // namespace nostra::cosa
