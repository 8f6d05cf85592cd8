// Numbers that stand for categories, turned into codes.
#pragma once

#include "data/column.hpp"

namespace nostra {

struct Encoding {
  Column column;
  std::span<const double> points;  // sorted
  // If true, the code is the number of points at or below the value. If false it is the position
  // of the equal point, or the number of points where there is none. Missing values get -1.
  // A value also equals a point if one is the other rounded to single precision.
  bool bins = false;
  void* codes = nullptr;
  int code_bytes = 4;  // 1, 2 or 4
};

// Returns, per column, the number of values that matched no point.
std::vector<Index> encode(std::span<const Encoding> encodings);

}  // namespace nostra
