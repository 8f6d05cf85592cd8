// A table whose cells are numbered row by row, and places on it that lie between its cells.
//
// A term reads one number a row, so a place (a, b) travels as round(a * resolution) * width + b.
// That is exact to rounding if either axis has only whole places, and else to about 8 digits.
#pragma once

#include <algorithm>
#include <cmath>

#include "support/index.hpp"

namespace nostra {

struct Plane {
  Index height = 0, width = 0;
  double resolution = 1;

  Index cells() const { return height * width; }

  // Runs visit(cell, share) for the up to four cells of the bilinear interpolation at a place.
  template <class Visit>
  void for_each_corner(double place, const Visit& visit) const {
    const double steps = std::floor(place / width);
    const double a = within(steps / resolution, height), b = within(place - steps * width, width);
    const auto row = static_cast<Index>(a), column = static_cast<Index>(b);
    for (const Index down : {0, 1}) {
      for (const Index across : {0, 1}) {
        const double share =
            (down ? a - row : 1 - (a - row)) * (across ? b - column : 1 - (b - column));
        if (share > 0) visit((row + down) * width + column + across, share);
      }
    }
  }

 private:
  static double within(double x, Index size) { return x > 0 ? std::min(x, size - 1.0) : 0; }
};

}  // namespace nostra
