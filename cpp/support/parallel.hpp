// The only door to threads. Tasks must not depend on the thread count, so that results do not.
#pragma once

#include <algorithm>
#include <functional>

#include "support/index.hpp"

namespace nostra {

// Threads that parallel_for may use now: 1 inside another parallel_for or after a fork, else the
// calling thread's limit, else OpenMP's, which threadpoolctl and joblib can set.
int available_threads();

// Sets the calling thread's limit (0 for none) and returns the previous one.
int set_thread_limit(int threads);

// Runs task(0) ... task(count - 1) in any order, checks for interruption between tasks, and
// rethrows the first exception. `operations` is a rough total: small jobs stay on this thread.
void parallel_for(Index count, double operations, const std::function<void(Index)>& task);

// Runs task(begin, end) over [0, size) in chunks of a fixed length.
template <class Task>
void parallel_chunks(Index size, Index chunk, double operations, const Task& task) {
  parallel_for((size + chunk - 1) / chunk, operations,
               [&](Index i) { task(i * chunk, std::min(size, (i + 1) * chunk)); });
}

}  // namespace nostra
