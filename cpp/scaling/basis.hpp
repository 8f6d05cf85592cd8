// The functions that a variable's transformations are made of. In any row only a few neighbouring
// functions differ from 0: the row's band.
//
// The first apart() functions are indicators, which no constraint binds: one for missing values, if
// there are any, and then one for each special code. The others cover the ordinary values.
#pragma once

#include <cmath>
#include <vector>

#include "scaling/plane.hpp"
#include "scaling/spline.hpp"

namespace nostra {

struct Basis {
  enum class Kind { line, steps, spline, surface };

  Kind kind = Kind::line;
  bool has_missing = false;
  std::vector<double> special;    // the special codes; for steps they are the first category codes
  double center = 0, scale = 1;   // line: the one function is (x - center) / scale
  std::vector<double> positions;  // steps: one indicator per category, with its place on a scale
  bool ordered = true;            // false if the positions mean nothing
  bool measured = true;           // false if only their order does, as for labels
  Spline spline;
  // For a periodic spline, a row per function: its mixture of the B-splines, which joins the ends.
  MatrixXd cycle;
  // For a pair of columns, a row per function: its value in each cell of the plane.
  Plane plane;
  MatrixXd tables;

  Index apart() const { return has_missing + std::ssize(special); }
  bool is_periodic() const { return cycle.size() > 0; }

  Index size() const {
    if (kind == Kind::surface) return tables.rows();
    if (kind == Kind::spline) return apart() + (is_periodic() ? cycle.rows() : spline.size());
    return apart() + (kind == Kind::line ? 1 : std::ssize(positions));
  }

  Index band() const {
    if (kind == Kind::line || kind == Kind::surface || is_periodic()) return size();
    return kind == Kind::steps ? 1 : spline.degree() + 1;
  }

  // The functions of steps, splines and surfaces sum to 1 in every row.
  bool spans_constant() const { return kind != Kind::line; }

  // The indicator that the number x belongs to, or -1 if x is an ordinary value.
  Index indicator_of(double x) const {
    for (Index k = 0; k < std::ssize(special); ++k) {
      if (x == special[k]) return has_missing + k;
    }
    return has_missing && std::isnan(x) ? 0 : -1;
  }

  // For all but steps: writes the band of row i from place(i, its first function) on.
  template <class Place>
  void evaluate(const double* x, Index count, const Place& place) const {
    if (kind == Kind::line) return evaluate_line(x, count, place);
    if (kind == Kind::surface) return evaluate_surface(x, count, place);
    if (is_periodic()) return evaluate_periodic(x, count, place);
    if (apart() == 0) return spline.evaluate(x, count, place);
    if (!special.empty()) return evaluate_with_codes(x, count, place);
    // NaN gets the lower end's band, (1, 0, ...), which one place earlier is the indicator's.
    spline.evaluate(x, count,
                    [&](Index i, Index first) { return place(i, first + !std::isnan(x[i])); });
  }

 private:
  template <class Place>
  void evaluate_line(const double* x, Index count, const Place& place) const {
    const double inverse = 1 / scale;
    const Index last = apart();
    for (Index i = 0; i < count && last == 0; ++i)
      *place(i, 0) = std::isnan(x[i]) ? 0 : (x[i] - center) * inverse;
    for (Index i = 0; i < count && last > 0; ++i) {
      double* values = place(i, 0);
      const Index indicator = indicator_of(x[i]);
      for (Index k = 0; k < last; ++k) values[k] = k == indicator;
      values[last] = indicator >= 0 || std::isnan(x[i]) ? 0 : (x[i] - center) * inverse;
    }
  }

  template <class Place>
  void evaluate_with_codes(const double* x, Index count, const Place& place) const {
    constexpr Index kBatch = 256;
    for (Index begin = 0; begin < count; begin += kBatch) {
      const Index length = std::min(kBatch, count - begin);
      Index indicators[kBatch];
      double ordinary[kBatch];  // a special code passes for NaN, and so gets the band (1, 0, ...)
      for (Index i = 0; i < length; ++i) {
        indicators[i] = indicator_of(x[begin + i]);
        ordinary[i] = indicators[i] < 0 ? x[begin + i] : NAN;
      }
      spline.evaluate(ordinary, length, [&](Index i, Index first) {
        return place(begin + i, indicators[i] < 0 ? apart() + first : indicators[i]);
      });
    }
  }

  template <class Place>
  void evaluate_surface(const double* x, Index count, const Place& place) const {
    for (Index i = 0; i < count; ++i) {
      double* values = place(i, 0);
      std::fill_n(values, tables.rows(), 0.0);
      plane.for_each_corner(x[i], [&](Index cell, double share) {
        add_scaled(share, &tables(0, cell), values, tables.rows());
      });
    }
  }

  template <class Place>
  void evaluate_periodic(const double* x, Index count, const Place& place) const {
    for (Index i = 0; i < count; ++i) {
      double* values = place(i, 0);
      std::fill_n(values, size(), 0.0);
      if (const Index indicator = indicator_of(x[i]); indicator >= 0) {
        values[indicator] = 1;
        continue;
      }
      double bsplines[kMaxDegree + 1];
      Index first = 0;
      spline.evaluate(x + i, 1, [&](Index, Index function) { return first = function, bsplines; });
      for (Index k = 0; k <= spline.degree(); ++k)
        add_scaled(bsplines[k], &cycle(0, first + k), values + apart(), cycle.rows());
    }
  }
};

}  // namespace nostra
