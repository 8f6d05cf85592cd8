// B-splines on a closed range, held as one polynomial per basis function and interval.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "scaling/linear.hpp"
#include "support/sorted.hpp"

namespace nostra {

constexpr int kMaxDegree = 10;

class Spline {
 public:
  Spline() : Spline(0, 0, 0, {}) {}

  // Interior knots are sorted and may repeat. Those not strictly inside the range change nothing
  // on it, and are dropped. A range of one point, or none, has the single function 1.
  Spline(int degree, double low, double high, std::span<const double> interior);

  Spline on_range(double low, double high) const { return {degree_, low, high, interior_}; }

  int degree() const { return degree_; }
  Index size() const { return std::ssize(interior_) + degree_ + 1; }

  // The ends of the range, with the distinct interior knots between them.
  const std::vector<double>& breaks() const { return breaks_; }

  // Writes the degree + 1 functions that may be nonzero at x, and returns the index of the first.
  // Outside the range, x takes the nearest end. `Degree` is degree(), or -1 if not known
  // statically.
  template <int Degree>
  Index evaluate(double x, double* values) const {
    const int order = (Degree >= 0 ? Degree : degree_) + 1;
    const Index piece = count_at_most({breaks_.data() + 1, breaks_.size() - 2}, x);
    const double t = std::min(std::max((x - breaks_[piece]) * inverse_widths_[piece], 0.0), 1.0);
    const double* powers = polynomials_.data() + piece * order * order;
    for (int k = 0; k < order; ++k) {
      double value = powers[(order - 1) * order + k];
      for (int power = order - 2; power >= 0; --power)
        value = value * t + powers[power * order + k];
      values[k] = value;
    }
    return first_[piece];
  }

  // The coefficients that give the straight line from 0 to 1 (Greville's abscissae).
  VectorXd line() const;

  // Column i holds the spline's polynomial in x - breaks()[i], from the constant up.
  MatrixXd pieces(const double* coefficients) const;

 private:
  double knot(Index i) const;  // of the full sequence, in which each end stands degree + 1 times
  void add_piece(Index first, double left, double right);

  int degree_;
  std::vector<double> interior_, breaks_, inverse_widths_;
  std::vector<Index> first_;
  std::vector<double> polynomials_;  // [piece][power of t][function], with t in [0, 1]
};

// Ramsay's I-splines, which rise from 0 to 1: a row of size() - 1 values for each x.
void ispline_basis(const Spline& spline, std::span<const double> x, double* out);

}  // namespace nostra
