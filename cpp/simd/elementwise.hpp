// Functions applied to every lane of a vector.
#pragma once

#include "simd/vector.hpp"

namespace nostra::NOSTRA_ISA {
namespace {

constexpr double kLog2OfE = 1.4426950408889634;

// The unsigned integers that have the width of V's lanes.
template <class V>
struct BitsOf;
template <>
struct BitsOf<Vector<float>> {
  using type = Vector<__UINT32_TYPE__>;
};
template <>
struct BitsOf<Vector<double>> {
  using type = Vector<__UINT64_TYPE__>;
};

// Both give b if either argument is NaN, and compile to one instruction.
template <class V>
inline V minimum(V a, V b) {
  return a < b ? a : b;
}

template <class V>
inline V maximum(V a, V b) {
  return a > b ? a : b;
}

template <class V>
inline V absolute(V x) {
  using Bits = typename BitsOf<V>::type;
  return V(Bits(x) & (~Bits{} >> 1));
}

// 2 ^ (x * rate) is 2^k * 2^f, with k whole and |f| <= 1/2. Adding `kRounder` leaves k in the low
// bits of a number, whence it is shifted into the exponent of a minimax polynomial for 2^f.

// For -126 < x * rate <= 0, with a relative error under 3.1e-6.
inline Vector<float> power_of_two(Vector<float> x, float rate) {
  using Bits = BitsOf<Vector<float>>::type;
  constexpr float kRounder = 0x1.8p23f;
  const Vector<float> k = x * rate + kRounder, f = x * rate - (k - kRounder);
  const Vector<float> power =
      (((0.00958285325f * f + 0.0559064246f) * f + 0.240240986f) * f + 0.693124193f) * f + 1;
  return Vector<float>(Bits(power) + (Bits(k) << 23));
}

// For any x * rate <= 0, to about two units in the last place. Below 2^-1021, and for NaN, it is 0.
inline Vector<double> power_of_two(Vector<double> x, double rate) {
  using Bits = BitsOf<Vector<double>>::type;
  constexpr double kRounder = 0x1.8p52;
  const Vector<double> k = x * rate + kRounder, whole = k - kRounder, f = x * rate - whole;
  // Even and odd terms apart: two short chains of dependent operations instead of one long one.
  const Vector<double> g = f * f;
  Vector<double> even = 7.038192292411059e-09 * g + 1.3215653521995881e-06;
  Vector<double> odd = 1.0208323313842366e-07 * g + 1.525265942590138e-05;
  even = (even * g + 0.00015403529994386685) * g + 0.009618129107983032;
  odd = (odd * g + 0.0013333558225803713) * g + 0.05550410866448179;
  even = (even * g + 0.240226506959091) * g + 1;
  odd = odd * g + 0.6931471805599492;
  const auto power = Vector<double>(Bits(odd * f + even) + (Bits(k) << 52));
  return whole > -1022 ? power : Vector<double>{};
}

}  // namespace
}  // namespace nostra::NOSTRA_ISA
