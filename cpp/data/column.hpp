// Views of the caller's data, in whatever type and stride it came.
#pragma once

#include <cstdint>
#include <cstring>
#include <span>

#include "support/index.hpp"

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

  bool is_floating() const { return type == Type::float64 || type == Type::float32; }

  static Column of(std::span<const double> values) {
    return {reinterpret_cast<const char*>(values.data()), std::ssize(values), sizeof(double)};
  }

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

// The position of the first column that holds an infinity, or -1.
Index first_infinite(std::span<const Column> columns);

}  // namespace nostra
