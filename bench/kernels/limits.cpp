#include "limits.hpp"

#include <chrono>
#include <vector>

#include "simd/dense.hpp"
#include "support/parallel.hpp"

namespace nostra {
namespace {

[[maybe_unused]] const int previous_limit = set_thread_limit(1);

template <class Work>
double best_rate(double amount, const Work& work) {
  double best = 0;
  for (int repeat = 0; repeat < 5; ++repeat) {
    const auto start = std::chrono::steady_clock::now();
    work();
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    best = std::max(best, amount / elapsed.count());
  }
  return best;
}

constexpr int kChains = 12;  // enough to hide the latency, few enough for 16 registers
constexpr int kSteps = 4'000'000;

using Vector2 = double __attribute__((vector_size(16)));
using Vector4 = double __attribute__((vector_size(32)));
using Vector8 = double __attribute__((vector_size(64)));

template <class Vector>
[[gnu::always_inline]] inline void multiply_add() {
  volatile double unknown = 0.5;
  const Vector factor = unknown - Vector{};
  Vector chains[kChains];
  for (Vector& chain : chains) chain = unknown - Vector{};
  for (int step = 0; step < kSteps; ++step) {
#pragma GCC unroll 12
    for (int k = 0; k < kChains; ++k) chains[k] = chains[k] * factor + factor;
  }
  for (const Vector& chain : chains) unknown = chain[0] + chain[sizeof(Vector) / 8 - 1];
}

#ifdef NOSTRA_X86_KERNELS
[[gnu::target("avx2,fma")]] void multiply_add_avx2() { multiply_add<Vector4>(); }
[[gnu::target("avx512f")]] void multiply_add_avx512() { multiply_add<Vector8>(); }
#endif

double peak_flops() {
  constexpr double per_lane = 2.0 * kChains * kSteps;
#ifdef NOSTRA_X86_KERNELS
  if (instruction_set() == InstructionSet::avx512)
    return best_rate(8 * per_lane, multiply_add_avx512);
  if (instruction_set() == InstructionSet::avx2) return best_rate(4 * per_lane, multiply_add_avx2);
#endif
  return best_rate(2 * per_lane, [] { multiply_add<Vector2>(); });
}

double peak_bytes() {
  const std::vector<double> values(1 << 25, 1.0);
  return best_rate(8.0 * values.size(), [&] {
    benchmark::DoNotOptimize(dense_kernels().dot(values.data(), values.data(), std::ssize(values)));
  });
}

void count(benchmark::State& state, const char* name, double amount, double limit) {
  state.counters[name] = {amount, benchmark::Counter::kIsIterationInvariantRate};
  state.counters["of_limit"] = {amount / limit, benchmark::Counter::kIsIterationInvariantRate};
}

}  // namespace

void count_flops(benchmark::State& state, double flops, bool single_precision) {
  static const double peak = peak_flops();
  count(state, "flops", flops, single_precision ? 2 * peak : peak);
}

void count_bytes(benchmark::State& state, double bytes) {
  static const double peak = peak_bytes();
  count(state, "bytes", bytes, peak);
}

}  // namespace nostra
