#include "support/parallel.hpp"

#include <atomic>
#include <exception>
#include <mutex>
#include <utility>

#ifdef _OPENMP
#include <omp.h>
#include <pthread.h>
#endif

#include "support/interrupt.hpp"

namespace nostra {
namespace {

thread_local int thread_limit = 0;

#ifdef _OPENMP
// Waking a thread costs about as much as this many operations.
constexpr double kOperationsPerThread = 1e5;

// libgomp hangs in a child forked after a parallel region, so children stay serial.
bool forked = false;
[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] { forked = true; });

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
      // An echo of the exception that the polling thread records.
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

int available_threads() {
#ifdef _OPENMP
  if (forked || omp_in_parallel()) return 1;
  return thread_limit > 0 ? std::min(thread_limit, omp_get_num_procs()) : omp_get_max_threads();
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
