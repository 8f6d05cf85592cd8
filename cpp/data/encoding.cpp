#include "data/encoding.hpp"

#include <atomic>
#include <cmath>

#include "simd/counting.hpp"
#include "support/sorted.hpp"

namespace nostra {
namespace {

// Runs of consecutive integers, the usual survey codes, need no search.
bool is_run(std::span<const double> points) {
  for (std::size_t k = 0; k < points.size(); ++k) {
    if (points[k] != points[0] + k) return false;
  }
  return !points.empty();
}

template <class Code>
Index encode_block(const Encoding& encoding, bool run, Index begin, Index count) {
  double values[kBlockRows];
  encoding.column.read(begin, count, values);
  Code* __restrict codes = static_cast<Code*>(encoding.codes) + begin;
  const std::span<const double> points = encoding.points;
  const Index size = std::ssize(points);
  std::int32_t found[kBlockRows];
  const auto last = static_cast<std::int32_t>(size);
  if (run && counting_kernels().match_run(values, count, points[0], last, found)) {
    for (Index i = 0; i < count; ++i)
      codes[i] = static_cast<Code>(found[i] == last ? -1 : found[i]);
    return 0;
  }
  Index unmatched = 0;
  for (Index i = 0; i < count; ++i) {
    const double x = values[i];
    Index code;
    if (std::isnan(x)) [[unlikely]] {
      code = -1;
    } else if (encoding.bins) {
      code = count_at_most(points, x);
    } else {
      code = count_at_most(points, x) - 1;
      if (code < 0 || points[code] != x) [[unlikely]]
        code = size, ++unmatched;
    }
    codes[i] = static_cast<Code>(code);
  }
  return unmatched;
}

}  // namespace

std::vector<Index> encode(std::span<const Encoding> encodings) {
  if (encodings.empty()) return {};
  std::vector<std::atomic<Index>> unmatched(encodings.size());
  std::vector<char> runs;
  for (const Encoding& encoding : encodings)
    runs.push_back(!encoding.bins && is_run(encoding.points));
  const Index rows = encodings[0].column.size;
  for_each_block(rows, std::ssize(encodings), [&](Index j, Index begin, Index count) {
    const int bytes = encodings[j].code_bytes;
    const auto block = bytes == 1   ? encode_block<std::int8_t>
                       : bytes == 2 ? encode_block<std::int16_t>
                                    : encode_block<std::int32_t>;
    if (const Index found = block(encodings[j], runs[j], begin, count)) unmatched[j] += found;
  });
  return {unmatched.begin(), unmatched.end()};
}

}  // namespace nostra
