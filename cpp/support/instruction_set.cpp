#include "support/instruction_set.hpp"

#include <cstdlib>
#include <stdexcept>
#include <string>

namespace nostra {
namespace {

InstructionSet choose() {
  const char* variable = std::getenv("NOSTRA_SIMD");
  const std::string wanted = variable ? variable : "";
  std::string supported;
  for (const auto set : {InstructionSet::avx512, InstructionSet::avx2, InstructionSet::baseline}) {
    if (!is_supported(set)) continue;
    if (wanted.empty() || wanted == name_of(set)) return set;
    supported += std::string(" ") + name_of(set);
  }
  throw std::invalid_argument("NOSTRA_SIMD is '" + wanted + "'; this processor has:" + supported);
}

}  // namespace

bool is_supported(InstructionSet set) {
#ifdef NOSTRA_X86_KERNELS
  if (set == InstructionSet::avx2) {
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  }
  if (set == InstructionSet::avx512) {
    return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
           __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
  }
#endif
  return set == InstructionSet::baseline;
}

const char* name_of(InstructionSet set) {
  constexpr const char* names[] = {"baseline", "avx2", "avx512"};
  return names[static_cast<int>(set)];
}

InstructionSet instruction_set() {
  static const InstructionSet chosen = choose();
  return chosen;
}

}  // namespace nostra
