#include "simd/dense.hpp"

#include "simd/vector.hpp"

namespace nostra::NOSTRA_ISA {
namespace {

using Doubles = Vector<double>;
constexpr Index kWidth = kLanes<double>;

double dot(const double* a, const double* b, Index size) {
  Doubles sums[4] = {};
  Index i = 0;
  for (; i + 4 * kWidth <= size; i += 4 * kWidth) {
    for (Index k = 0; k < 4; ++k) sums[k] += load(a + i + k * kWidth) * load(b + i + k * kWidth);
  }
  for (; i + kWidth <= size; i += kWidth) sums[0] += load(a + i) * load(b + i);
  double sum = sum_lanes((sums[0] + sums[1]) + (sums[2] + sums[3]));
  for (; i < size; ++i) sum += a[i] * b[i];
  return sum;
}

template <int Count>
void add_few_columns(const double* __restrict a, Index stride, const double* __restrict x,
                     double* __restrict y, Index size) {
  for (Index i = 0; i < size; ++i) {
    double sum = y[i];
    for (int k = 0; k < Count; ++k) sum += a[k * stride + i] * x[k];
    y[i] = sum;
  }
}

void add_columns(const double* a, Index stride, const double* x, Index count, double* y,
                 Index size) {
  Index k = 0;
  for (; k + 4 <= count; k += 4) add_few_columns<4>(a + k * stride, stride, x + k, y, size);
  if (count - k == 3) add_few_columns<3>(a + k * stride, stride, x + k, y, size);
  if (count - k == 2) add_few_columns<2>(a + k * stride, stride, x + k, y, size);
  if (count - k == 1) add_few_columns<1>(a + k * stride, stride, x + k, y, size);
}

// A tile of 4 x Vectors stays in registers while the rows stream past.
template <int Vectors>
void add_tile(const double* a, const double* b, Index rows, Index width, double* out) {
  Doubles sums[4][Vectors] = {};
  for (Index i = 0; i < rows; ++i, a += width, b += width) {
#pragma GCC unroll 4
    for (int r = 0; r < 4; ++r) {
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) sums[r][v] += a[r] * load(b + v * kWidth);
    }
  }
#pragma GCC unroll 4
  for (int r = 0; r < 4; ++r) {
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) {
      double* to = out + r * width + v * kWidth;
      store(to, load(to) + sums[r][v]);
    }
  }
}

void add_cross_products(const double* a, const double* b, Index rows, Index width, double* out) {
  for (Index column = 0; column < width; column += 3 * kWidth) {
    for (Index row = column / 4 * 4; row < width; row += 4) {
      const Index vectors = (row + 4 - column + kWidth - 1) / kWidth;
      const auto tile = vectors >= 3 ? add_tile<3> : vectors == 2 ? add_tile<2> : add_tile<1>;
      tile(a + row, b + column, rows, width, out + row * width + column);
    }
  }
}

// A Width of 0 stands for any. Most rows are short, and then gain from an unrolled loop.
template <Index Width>
void scatter(const double* a, Index rows, Index any_width, const int* target, const double* scale,
             Index step, double* out) {
  const Index width = Width > 0 ? Width : any_width;
  const auto add = [&](Index i, double* to) {
    const double factor = scale[i * step];
    for (Index k = 0; k < width; k += kWidth) {
      store(to + k, load(to + k) + factor * load(a + i * width + k));
    }
  };
  // A load waits until the addresses of all earlier stores are known, so find several at once.
  constexpr Index kGroup = 8;
  Index i = 0;
  for (; i + kGroup <= rows; i += kGroup) {
    double* to[kGroup];
#pragma GCC unroll 8
    for (Index k = 0; k < kGroup; ++k) to[k] = out + target[i + k] * width;
#pragma GCC unroll 8
    for (Index k = 0; k < kGroup; ++k) add(i + k, to[k]);
  }
  for (; i < rows; ++i) add(i, out + target[i] * width);
}

void scatter_rows(const double* a, Index rows, Index width, const int* target, const double* scale,
                  Index step, double* out) {
  const auto kernel = width == 8 ? scatter<8> : width == 16 ? scatter<16> : scatter<0>;
  kernel(a, rows, width, target, scale, step, out);
}

}  // namespace

const DenseKernels dense_kernels = {dot, add_columns, add_cross_products, scatter_rows};

}  // namespace nostra::NOSTRA_ISA
