#include "support/fork.hpp"

#if defined(_OPENMP) && !defined(_WIN32)  // Windows has no fork
#include <omp.h>
#include <pthread.h>
#endif

#if defined(_OPENMP) && defined(__linux__)
#include <link.h>

#include <cstdint>
#include <fstream>
#include <sstream>
#include <string>
#endif

namespace nostra {
namespace {

#if defined(_OPENMP) && defined(__linux__)
// Linux flags a process that was forked and has not run a new program since; see proc(5).
bool is_forked_child() {
  constexpr unsigned long kForkedWithoutExec = 0x40;
  std::string line, skipped;
  std::getline(std::ifstream("/proc/self/stat"), line, '\0');
  // The flags are the seventh field after the program's name, which ends at the last bracket.
  std::istringstream fields(line.substr(line.rfind(')') + 1));
  for (int field = 1; field < 7; ++field) fields >> skipped;
  unsigned long flags = 0;
  fields >> flags;
  return flags & kForkedWithoutExec;
}

bool holds(const dl_phdr_info& library, std::uintptr_t address) {
  for (int k = 0; k < library.dlpi_phnum; ++k) {
    const auto& segment = library.dlpi_phdr[k];
    const std::uintptr_t offset = address - (library.dlpi_addr + segment.p_vaddr);
    if (segment.p_type == PT_LOAD && offset < segment.p_memsz) return true;
  }
  return false;
}

// Libraries are listed in the order of loading. If OpenMP comes after this library, then it was
// loaded for this library, and nobody else can have used it yet.
bool openmp_was_loaded_first() {
  enum { kKeepLooking, kOpenMP, kThisLibrary };
  const auto identify = [](dl_phdr_info* library, std::size_t, void*) -> int {
    if (holds(*library, reinterpret_cast<std::uintptr_t>(&holds))) return kThisLibrary;
    if (holds(*library, reinterpret_cast<std::uintptr_t>(&omp_get_max_threads))) return kOpenMP;
    return kKeepLooking;
  };
  return dl_iterate_phdr(identify, nullptr) == kOpenMP;
}

// This covers a fork before the library was loaded, and the handler below covers later ones.
bool lost_threads = is_forked_child() && openmp_was_loaded_first();
#else
bool lost_threads = false;
#endif

#if defined(_OPENMP) && !defined(_WIN32)
[[maybe_unused]] const int handler = pthread_atfork(nullptr, nullptr, [] { lost_threads = true; });
#endif

}  // namespace

bool may_have_lost_openmp_threads() { return lost_threads; }

}  // namespace nostra
