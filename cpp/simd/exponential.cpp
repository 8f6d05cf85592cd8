#include "simd/exponential.hpp"

#include "simd/elementwise.hpp"

namespace nostra::NOSTRA_ISA {
namespace {

using Doubles = Vector<double>;
using Bits = BitsOf<Doubles>::type;

Doubles exp_of(Doubles x) {
  const Doubles small = power_of_two(-absolute(x), kLog2OfE);
  return x <= 0 ? small : 1 / small;
}

// With x = 2^k m and m near 1, log m is 2 (s + s^3 / 3 + s^5 / 5 + ...) at s = (m - 1) / (m + 1).
Doubles log_of(Doubles x) {
  constexpr __UINT64_TYPE__ kOne = 0x3FF0000000000000, kRootOfHalf = 0x3FE6A09E667F3BCD;
  const Bits exponent = (Bits(x) + (kOne - kRootOfHalf)) >> 52;
  const Doubles m = Doubles(Bits(x) + kOne - (exponent << 52));
  const Doubles k = Doubles(exponent | Bits(broadcast(0x1p52))) - (0x1p52 + 1023);
  const Doubles s = (m - 1) / (m + 1), square = s * s;
  Doubles series = {};
#pragma GCC unroll 10
  for (int power = 19; power > 0; power -= 2) series = series * square + 2.0 / power;
  return k * (1 / kLog2OfE) + s * series;
}

template <Doubles (*Function)(Doubles)>
void apply(double* x, Index size) {
  Index i = 0;
  for (; i + kLanes<double> <= size; i += kLanes<double>) store(x + i, Function(load(x + i)));
  for (; i < size; ++i) x[i] = Function(broadcast(x[i]))[0];
}

}  // namespace

const ExponentialKernels exponential_kernels = {apply<exp_of>, apply<log_of>};

}  // namespace nostra::NOSTRA_ISA
