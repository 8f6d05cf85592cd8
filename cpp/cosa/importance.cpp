#include "cosa/importance.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "support/interrupt.hpp"
#include "support/parallel.hpp"

namespace nostra::cosa {
namespace {

// The mean, over sorted values, of the median absolute difference to all of them.
//
// A value's m / 2 + 1 nearest values form a window, which only moves right as the value rises.
// The median is the largest difference in it or, for even m, the mean of the two largest.
double mean_median_difference(std::span<const double> sorted) {
  const Index size = std::ssize(sorted), half = size / 2;
  double sum = 0;
  Index first = 0;
  for (const double value : sorted) {
    while (first + half + 1 < size && sorted[first + half + 1] - value <= value - sorted[first]) {
      ++first;
    }
    const auto largest = [&](Index low, Index high) {
      return std::max(value - sorted[low], sorted[high] - value);
    };
    const Index last = first + half;
    const double upper = largest(first, last);
    const double lower = std::min(largest(first + 1, last), largest(first, last - 1));
    sum += size % 2 ? upper : (lower + upper) / 2;
  }
  return sum / size;
}

double gini_impurity(std::span<const double> sorted) {
  double equal_pairs = 0, run = 0;
  for (Index i = 0; i < std::ssize(sorted); ++i) {
    run = i > 0 && sorted[i] == sorted[i - 1] ? run + 1 : 1;
    equal_pairs += 2 * run - 1;
  }
  const double size = std::ssize(sorted);
  return sorted.empty() ? 0 : 1 - equal_pairs / (size * size);
}

}  // namespace

void measure_importance(const SortedColumns& columns, std::span<const bool> memberships,
                        double* importances) {
  const Index size = columns.object_count, attributes = std::ssize(columns.ranges);
  const Index groups = std::ssize(memberships) / size;
  parallel_chunks(attributes, 16, 20.0 * attributes * groups * size, [&](Index begin, Index end) {
    std::vector<double> inside(size);
    for (Index k = begin; k < end; ++k) {
      check_interrupt();
      const double* values = &columns.values[k * size];
      const Index* objects = &columns.objects[k * size];
      const std::span present(values, std::partition_point(values, values + size, [](double value) {
                                return !std::isnan(value);
                              }));
      const bool is_categorical = columns.categorical[k];
      const double overall = is_categorical ? gini_impurity(present) : columns.ranges[k] / 1.35;

      for (Index group = 0; group < groups; ++group) {
        std::size_t count = 0;
        for (Index i = 0; i < std::ssize(present); ++i) {
          inside[count] = present[i];
          count += memberships[group * size + objects[i]];
        }
        double& importance = importances[group * attributes + k] = 0;
        if (count < 3 || !(overall > 0)) continue;
        const std::span members(inside.data(), count);
        const double own =
            is_categorical ? gini_impurity(members) : mean_median_difference(members);
        importance = 1 / (own / overall + 0.05);
      }
    }
  });
}

}  // namespace nostra::cosa
