#include "simd/ramps.hpp"

#include "simd/elementwise.hpp"

namespace nostra::NOSTRA_ISA {
namespace {

using Doubles = Vector<double>;

struct Piece {
  explicit Piece(const double* breaks) : left(breaks[0]), per_unit(1 / (breaks[1] - breaks[0])) {}

  Doubles share_below(const double* x) const {
    return minimum(maximum((load(x) - left) * per_unit, Doubles{}), broadcast(1.0));
  }

  double left, per_unit;
};

template <int Degree>
void add_values_as(Ramps ramps, const double* __restrict powers, const double* x, Index rows,
                   double* __restrict out) {
  for (Index p = 0; p < ramps.pieces; ++p, powers += Degree) {
    const Piece piece(ramps.breaks + p);
    for (Index i = 0; i < rows; i += kLanes<double>) {
      const Doubles t = piece.share_below(x + i);
      Doubles value = broadcast(powers[Degree - 1]);
      for (int k = Degree - 2; k >= 0; --k) value = value * t + powers[k];
      store(out + i, load(out + i) + value * t);
    }
  }
}

template <int Degree>
void add_products_as(Ramps ramps, const double* factors, const double* x, Index rows,
                     double* sums) {
  for (Index p = 0; p < ramps.pieces; ++p, sums += Degree) {
    const Piece piece(ramps.breaks + p);
    Doubles totals[Degree] = {};
    for (Index i = 0; i < rows; i += kLanes<double>) {
      const Doubles t = piece.share_below(x + i);
      Doubles product = load(factors + i);
      for (int k = 0; k < Degree; ++k) totals[k] += product *= t;
    }
    for (int k = 0; k < Degree; ++k) sums[k] += sum_lanes(totals[k]);
  }
}

void add_values(Ramps ramps, const double* powers, const double* x, Index rows, double* out) {
  constexpr decltype(RampKernels::add_values) kByDegree[kMostRampDegree] = {
      add_values_as<1>, add_values_as<2>, add_values_as<3>};
  kByDegree[ramps.degree - 1](ramps, powers, x, rows, out);
}

void add_products(Ramps ramps, const double* factors, const double* x, Index rows, double* sums) {
  constexpr decltype(RampKernels::add_products) kByDegree[kMostRampDegree] = {
      add_products_as<1>, add_products_as<2>, add_products_as<3>};
  kByDegree[ramps.degree - 1](ramps, factors, x, rows, sums);
}

}  // namespace

const RampKernels ramp_kernels = {add_values, add_products};

}  // namespace nostra::NOSTRA_ISA
