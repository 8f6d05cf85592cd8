// Views of the caller's data, in whatever type and stride it came.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>
#include <stdexcept>
#include <vector>

#include "support/parallel.hpp"

namespace nostra {

// Rows per block, wherever many columns are read together: a block of a row-major table stays in
// the cache while its columns are visited in turn.
constexpr Index kBlockRows = 256;

// Numbers, with NaN for missing, or category codes, with -1 for missing.
struct Column {
  enum class Type { float64, float32, int64, int32, int16, int8, uint8 };

  const char* data = nullptr;
  Index size = 0;
  Index stride = 0;  // in bytes
  Type type = Type::float64;

  // Copies `count` values from row `begin` on or, given `rows`, from rows[begin] on.
  template <class Out>
  void read(Index begin, Index count, Out* out, const Index* rows = nullptr) const {
    switch (type) {
      case Type::float64:
        return read_as<double>(begin, count, out, rows);
      case Type::float32:
        return read_as<float>(begin, count, out, rows);
      case Type::int64:
        return read_as<std::int64_t>(begin, count, out, rows);
      case Type::int32:
        return read_as<std::int32_t>(begin, count, out, rows);
      case Type::int16:
        return read_as<std::int16_t>(begin, count, out, rows);
      case Type::int8:
        return read_as<std::int8_t>(begin, count, out, rows);
      case Type::uint8:
        return read_as<std::uint8_t>(begin, count, out, rows);
    }
  }

  // Reads category codes likewise. They will index arrays, so this throws unless they all lie in
  // [lowest, n_categories).
  void read_codes(Index begin, Index count, Index n_categories, int lowest, std::int32_t* out,
                  const Index* rows = nullptr) const {
    read(begin, count, out, rows);
    const auto limit = static_cast<std::int32_t>(n_categories);
    int outside = 0;
    for (Index i = 0; i < count; ++i) outside |= (out[i] < lowest) | (out[i] >= limit);
    if (outside) throw std::invalid_argument("a category code is out of range");
  }

  bool is_floating() const { return type == Type::float64 || type == Type::float32; }

 private:
  template <class Stored, class Out>
  void read_as(Index begin, Index count, Out* __restrict out, const Index* rows) const {
    const auto at = [base = data](Index offset) {
      Stored value;  // NumPy's arrays need not be aligned
      std::memcpy(&value, base + offset, sizeof value);
      return static_cast<Out>(value);
    };
    constexpr Index packed = sizeof(Stored);
    if (rows) {
      for (Index i = 0; i < count; ++i) out[i] = at(rows[begin + i] * stride);
    } else if (stride == packed) {
      for (Index i = 0; i < count; ++i) out[i] = at((begin + i) * packed);
    } else {
      for (Index i = 0; i < count; ++i) out[i] = at((begin + i) * stride);
    }
  }
};

// Runs visit(column, first row, row count) over blocks of rows, which threads share out. Within a
// block the columns come in order.
template <class Visit>
void for_each_block(Index rows, Index columns, const Visit& visit) {
  parallel_chunks(rows, 16 * kBlockRows, 2.0 * rows * columns, [&](Index begin, Index end) {
    for (; begin < end; begin += kBlockRows) {
      for (Index j = 0; j < columns; ++j) visit(j, begin, std::min(kBlockRows, end - begin));
    }
  });
}

// The position of the first column that holds an infinity, or -1.
Index first_infinite(std::span<const Column> columns);

}  // namespace nostra
