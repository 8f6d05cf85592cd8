#pragma once

#include <random>

#include "scaling/linear.hpp"

namespace nostra {

// Uniform numbers in [-1, 1). The standard fixes this engine's output, but not that of its
// distributions, so we convert the bits ourselves and get the same numbers everywhere.
class Noise {
 public:
  explicit Noise(std::uint64_t seed) : engine_(seed) {}

  void fill(double* out, Index size) {
    for (Index i = 0; i < size; ++i) out[i] = static_cast<double>(engine_() >> 11) * 0x1p-52 - 1;
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace nostra
