#include "support/parallel.hpp"

#include <atomic>
#include <exception>
#include <limits>
#include <mutex>
#include <utility>

#ifdef _OPENMP
#include <omp.h>
#endif

#include "support/fork.hpp"
#include "support/interrupt.hpp"

namespace nostra {
namespace {

thread_local int thread_limit = 0;
std::atomic<int> core_quota = std::numeric_limits<int>::max();

#ifdef _OPENMP
// Waking a thread costs about as much as this many operations.
constexpr double kOperationsPerThread = 1e5;

// Counts a task as running for as long as it lives.
struct Running {
  explicit Running(std::atomic<Index>& counter) : count(counter) { ++count; }
  ~Running() { --count; }
  std::atomic<Index>& count;
};

void run_on_threads(Index count, int threads, const std::function<void(Index)>& task) {
  InterruptWatch* const watch = InterruptWatch::current();
  std::atomic<Index> next = 0, running = 0;
  std::exception_ptr failure;
  std::mutex failure_mutex;
#pragma omp parallel num_threads(threads)
  {
    InterruptWatch* const own = std::exchange(InterruptWatch::current(), watch);
    try {
      for (Index i = next++; i < count; i = next++) {
        const Running mark(running);
        check_interrupt();
        task(i);
      }
      // Only the calling thread can hear an interruption, so it listens until the others finish.
      for (; omp_get_thread_num() == 0 && running > 0; std::this_thread::yield()) check_interrupt();
    } catch (const Interrupted&) {
      // The calling thread threw first, and its exception is the one to keep.
    } catch (...) {
      next = count;
      const std::lock_guard lock(failure_mutex);
      if (!failure) failure = std::current_exception();
    }
    InterruptWatch::current() = own;
  }
  if (failure) std::rethrow_exception(failure);
  check_interrupt();
}
#endif

}  // namespace

int set_thread_limit(int threads) { return std::exchange(thread_limit, threads); }

void set_core_quota(int cores) { core_quota = cores; }

int available_threads() {
#ifdef _OPENMP
  if (may_have_lost_openmp_threads() || omp_in_parallel()) return 1;
  if (thread_limit > 0) return std::min(thread_limit, omp_get_num_procs());
  return std::min<int>(omp_get_max_threads(), core_quota);
#else
  return 1;
#endif
}

void parallel_for(Index count, [[maybe_unused]] double operations,
                  const std::function<void(Index)>& task) {
#ifdef _OPENMP
  const double useful = std::min<double>(count, operations / kOperationsPerThread);
  if (useful >= 2) {
    const int threads = static_cast<int>(std::min<double>(useful, available_threads()));
    if (threads > 1) return run_on_threads(count, threads, task);
  }
#endif
  for (Index i = 0; i < count; ++i) {
    check_interrupt();
    task(i);
  }
}

}  // namespace nostra
