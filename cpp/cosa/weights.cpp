#include "cosa/weights.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "support/interrupt.hpp"

namespace nostra::cosa {
namespace {

// Knuth, The Art of Computer Programming, algorithm 5.2.2M.
std::vector<Comparator> sorting_network(int size) {
  std::vector<Comparator> network;
  const int top = static_cast<int>(std::bit_ceil(static_cast<unsigned>(size)) / 2);
  for (int bit = top; bit > 0; bit /= 2) {
    for (int limit = top, parity = 0, gap = bit; gap > 0; gap = limit - bit, limit /= 2) {
      for (int i = 0; i + gap < size; ++i) {
        if ((i & bit) == parity) network.push_back({i, i + gap});
      }
      parity = bit;
    }
  }
  return network;
}

}  // namespace

std::vector<Comparator> median_network(int size) {
  std::vector<Comparator> all = sorting_network(size), needed;
  std::vector<bool> matters(size);
  matters[size / 2] = true;
  for (auto step = all.rbegin(); step != all.rend(); ++step) {
    if (!matters[step->low] && !matters[step->high]) continue;
    matters[step->low] = matters[step->high] = true;
    needed.push_back(*step);
  }
  std::ranges::reverse(needed);
  return needed;
}

void measure_spreads(const Objects& objects, Index object, std::span<const int> neighbors,
                     std::span<const Comparator> network, double* spreads) {
  std::vector<const double*> rows(neighbors.size());
  std::ranges::transform(neighbors, rows.begin(),
                         [&](int neighbor) { return objects.row<double>(neighbor).values; });
  Rows<double> scratch(std::ssize(rows), kAttributePadding);
  const Neighborhood around = {.own = objects.row<double>(object).values,
                               .neighbors = rows.data(),
                               .size = std::ssize(rows),
                               .parameters = objects.parameters<double>(),
                               .network = network.data(),
                               .network_size = std::ssize(network),
                               .scratch = scratch[0]};
  for (const AttributeRun& run : objects.runs()) {
    check_interrupt();
    cosa_weight_kernels().spreads(run, around, spreads);
  }
  objects.fill_padding(spreads, INFINITY);
}

void WeightRule::update(Objects& objects, Index object, std::span<const int> neighbors) const {
  objects.change_weights(object, [&](double* weights) {
    measure_spreads(objects, object, neighbors, network_, weights);
    cosa_weight_kernels().spreads_to_weights(weights, objects.width(), lambda_,
                                             objects.coverage(object));
  });
}

}  // namespace nostra::cosa
