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

  // For each x, writes the degree + 1 functions that may be nonzero there from place(i, the first
  // of them) on. Outside the range, x takes the nearest end; NaN takes the lower one.
  template <class Place>
  void evaluate(const double* x, Index count, const Place& place) const {
    switch (degree_) {
      case 1:
        return evaluate_as<2>(x, count, place);
      case 2:
        return evaluate_as<3>(x, count, place);
      case 3:
        return evaluate_as<4>(x, count, place);
      default:
        return evaluate_as<0>(x, count, place);
    }
  }

  // The coefficients that give the straight line from 0 to 1 (Greville's abscissae).
  VectorXd line() const;

  // Column i holds the spline's polynomial in x - breaks()[i], from the constant up.
  MatrixXd pieces(const double* coefficients) const;

 private:
  // Finding all the pieces first lets the second loop know early where it writes.
  template <int Order, class Place>
  void evaluate_as(const double* x, Index count, const Place& place) const {
    constexpr Index kBatch = 256;
    const int order = Order ? Order : degree_ + 1;
    const std::span<const double> inner(breaks_.data() + 1, breaks_.size() - 2);
    for (Index begin = 0; begin < count; begin += kBatch) {
      const Index length = std::min(kBatch, count - begin);
      std::int32_t pieces[kBatch];
      double shares[kBatch];
      count_at_most(inner, x + begin, length, pieces);
      for (Index i = 0; i < length; ++i)
        shares[i] = (x[begin + i] - breaks_[pieces[i]]) * inverse_widths_[pieces[i]];
      for (Index i = 0; i < length; ++i) shares[i] = std::min(1.0, std::max(0.0, shares[i]));
      for (Index i = 0; i < length; ++i) {
        const double* powers = polynomials_.data() + pieces[i] * order * order;
        double values[kMaxDegree + 1];
        for (int k = 0; k < order; ++k) {
          values[k] = powers[(order - 1) * order + k];
          for (int power = order - 2; power >= 0; --power)
            values[k] = values[k] * shares[i] + powers[power * order + k];
        }
        double* out = place(begin + i, first_[pieces[i]]);
        for (int k = 0; k < order; ++k) out[k] = values[k];
      }
    }
  }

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
