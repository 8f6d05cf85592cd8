// The functions that a variable's transformations are made of. Each row touches at most band() of
// them, side by side. If values are missing, function 0 is their indicator.
#pragma once

#include <cmath>
#include <vector>

#include "scaling/spline.hpp"

namespace nostra {

struct Basis {
  enum class Kind { line, steps, spline };

  Kind kind = Kind::line;
  bool has_missing = false;
  double center = 0, scale = 1;   // line: the one function is (x - center) / scale
  std::vector<double> positions;  // steps: one indicator per category, with its place on a scale
  bool ordered = true;            // false if the positions mean nothing
  bool measured = true;           // false if only their order does, as for labels
  Spline spline;

  Index size() const {
    const Index steps = std::ssize(positions);
    return has_missing + (kind == Kind::line ? 1 : kind == Kind::steps ? steps : spline.size());
  }

  Index band() const {
    return kind == Kind::line ? size() : kind == Kind::steps ? 1 : spline.degree() + 1;
  }

  // The functions of steps and splines sum to 1 in every row.
  bool spans_constant() const { return kind != Kind::line; }

  // For a line or a spline: writes the band of row i from place(i, its first function) on.
  template <class Place>
  void evaluate(const double* x, Index count, const Place& place) const {
    if (kind == Kind::line) {
      const double inverse = 1 / scale;
      for (Index i = 0; i < count; ++i) {
        double* values = place(i, 0);
        const bool missing = std::isnan(x[i]);
        if (has_missing) values[0] = missing;
        values[has_missing] = missing ? 0 : (x[i] - center) * inverse;
      }
      return;
    }
    if (!has_missing) return spline.evaluate(x, count, place);
    // At the lower end the band is (1, 0, ...), which one place earlier is the indicator's.
    spline.evaluate(x, count,
                    [&](Index i, Index first) { return place(i, first + !std::isnan(x[i])); });
  }
};

}  // namespace nostra
