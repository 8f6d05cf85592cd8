// Each kernel runs on one core, and reports how near it comes to that core's measured limit.
#pragma once

#include <benchmark/benchmark.h>

namespace nostra {

// Per iteration. These add the counter "of_limit": the share of the peak rate of multiply-adds in
// that precision, or of the rate at which one core reads main memory.
void count_flops(benchmark::State& state, double flops, bool single_precision = false);
void count_bytes(benchmark::State& state, double bytes);

}  // namespace nostra
