#include "data/column.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <vector>

#include "support/parallel.hpp"

namespace nostra {

Index first_infinite(std::span<const Column> columns) {
  if (columns.empty()) return -1;
  const Index rows = columns[0].size, count = std::ssize(columns);
  std::vector<std::atomic<bool>> infinite(count);
  parallel_chunks(rows, 16 * kBlockRows, 0.5 * rows * count, [&](Index begin, Index end) {
    double values[kBlockRows];
    for (; begin < end; begin += kBlockRows) {
      const Index length = std::min(kBlockRows, end - begin);
      for (Index j = 0; j < count; ++j) {
        if (!columns[j].is_floating()) continue;
        columns[j].read(begin, length, values);
        double found = 0;  // a select between doubles vectorises; a boolean does not
        for (Index i = 0; i < length; ++i) found = std::abs(values[i]) == INFINITY ? 1 : found;
        if (found != 0) infinite[j] = true;
      }
    }
  });
  const auto first = std::find(infinite.begin(), infinite.end(), true);
  return first == infinite.end() ? -1 : first - infinite.begin();
}

}  // namespace nostra
