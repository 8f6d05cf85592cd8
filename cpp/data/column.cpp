#include "data/column.hpp"

#include <atomic>
#include <cmath>

namespace nostra {

Index first_infinite(std::span<const Column> columns) {
  if (columns.empty()) return -1;
  std::vector<std::atomic<bool>> infinite(columns.size());
  for_each_block(columns[0].size, std::ssize(columns), [&](Index j, Index begin, Index count) {
    if (!columns[j].is_floating()) return;
    double values[kBlockRows];
    columns[j].read(begin, count, values);
    double found = 0;  // a select between doubles vectorises; a boolean does not
    for (Index i = 0; i < count; ++i) found = std::abs(values[i]) == INFINITY ? 1 : found;
    if (found != 0) infinite[j] = true;
  });
  const auto first = std::find(infinite.begin(), infinite.end(), true);
  return first == infinite.end() ? -1 : first - infinite.begin();
}

}  // namespace nostra
