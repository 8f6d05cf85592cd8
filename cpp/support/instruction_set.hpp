// Run-time choice among the copies of cpp/simd, one per instruction set.
#pragma once

namespace nostra {

enum class InstructionSet { baseline, avx2, avx512 };

// The widest that the processor has, or the one named by the environment variable NOSTRA_SIMD.
InstructionSet instruction_set();
const char* name_of(InstructionSet set);
bool is_supported(InstructionSet set);

}  // namespace nostra

// Declares each copy's table of kernels, and `table()`, which returns the one in use.
#define NOSTRA_DECLARE_KERNELS(Table, table) \
  namespace baseline {                       \
  extern const Table table;                  \
  }                                          \
  namespace avx2 {                           \
  extern const Table table;                  \
  }                                          \
  namespace avx512 {                         \
  extern const Table table;                  \
  }                                          \
  static inline const Table& table() { return NOSTRA_CHOOSE_KERNELS(table); }

#ifdef NOSTRA_X86_KERNELS
#define NOSTRA_CHOOSE_KERNELS(table)                          \
  instruction_set() == InstructionSet::avx512 ? avx512::table \
  : instruction_set() == InstructionSet::avx2 ? avx2::table   \
                                              : baseline::table
#else
#define NOSTRA_CHOOSE_KERNELS(table) baseline::table
#endif
