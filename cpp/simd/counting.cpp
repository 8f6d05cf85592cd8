#include "simd/counting.hpp"

#include "simd/vector.hpp"

namespace nostra::NOSTRA_ISA {
namespace {

using Doubles = Vector<double>;
constexpr Index kWidth = kLanes<double>;
typedef std::int32_t Integers __attribute__((vector_size(NOSTRA_VECTOR_BYTES / 2)));

void find_buckets(const double* values, Index size, Buckets buckets, std::int32_t* out,
                  double* range) {
  const Doubles zero = {}, missing = broadcast<double>(buckets.count), last = missing - 1;
  Doubles low = broadcast(range[0]), high = broadcast(range[1]);
  // A comparison with NaN is false, so NaN leaves the range alone.
  const auto find = [&](Doubles x) {
    low = x < low ? x : low;
    high = x > high ? x : high;
    Doubles place = (x - buckets.low) * buckets.per_unit;
    place = place > zero ? place : zero;
    place = place < last ? place : last;
    return __builtin_convertvector(x == x ? place : missing, Integers);
  };
  Index i = 0;
  for (; i + kWidth <= size; i += kWidth) {
    const Integers found = find(load(values + i));
    __builtin_memcpy(out + i, &found, sizeof found);
  }
  for (; i < size; ++i) out[i] = find(broadcast(values[i]))[0];
  for (Index lane = 0; lane < kWidth; ++lane) {
    if (low[lane] < range[0]) range[0] = low[lane];
    if (high[lane] > range[1]) range[1] = high[lane];
  }
}

bool match_run(const double* values, Index size, double low, std::int32_t count,
               std::int32_t* out) {
  double range[2] = {};
  find_buckets(values, size, {low, 1, count}, out, range);
  std::int64_t misses = 0;
  for (Index i = 0; i < size; ++i) misses += (values[i] != low + out[i]) & (out[i] != count);
  return misses == 0;
}

void count_pairs(const std::int32_t* major, const std::int32_t* minor, std::int32_t stride,
                 const double* weights, Index size, double* table) {
  constexpr Index kBatch = 512, kGroup = 8;
  for (Index begin = 0; begin < size; begin += kBatch) {
    const Index count = size - begin < kBatch ? size - begin : kBatch;
    std::uint32_t cells[kBatch];
    for (Index i = 0; i < count; ++i) cells[i] = major[begin + i] * stride + minor[begin + i];
    Index i = 0;
    for (; !weights && i + kGroup <= count; i += kGroup) {
      std::uint32_t group[kGroup];  // volatile reads keep the compiler from interleaving the loops
#pragma GCC unroll 8
      for (Index k = 0; k < kGroup; ++k)
        group[k] = static_cast<volatile std::uint32_t&>(cells[i + k]);
#pragma GCC unroll 8
      for (Index k = 0; k < kGroup; ++k) table[group[k]] += 1;
    }
    for (; i < count; ++i) table[cells[i]] += weights ? weights[begin + i] : 1;
  }
}

}  // namespace

const CountingKernels counting_kernels = {find_buckets, match_run, count_pairs};

}  // namespace nostra::NOSTRA_ISA
