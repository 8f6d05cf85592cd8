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

// Whether `single` is what storing `exact` in single precision would make of it. From 2^24 on that
// would merge whole numbers, which are different codes.
bool is_rounding_of(double single, double exact) {
  return std::abs(exact) < 0x1p24 && single != 0 && static_cast<float>(exact) == single;
}

// The code of a value that equals no point exactly, and lies just below points[above].
Index match_across_precisions(std::span<const double> points, Index above, double x) {
  for (const Index k : {above - 1, above}) {
    if (k < 0 || k == std::ssize(points)) continue;
    if (is_rounding_of(x, points[k]) || is_rounding_of(points[k], x)) return k;
  }
  return std::ssize(points);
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
      if (code < 0 || points[code] != x) [[unlikely]] {
        code = match_across_precisions(points, code + 1, x);
        unmatched += code == size;
      }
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
