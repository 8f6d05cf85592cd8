// All of the core's threads start here. Callers must split their work into the same tasks whatever
// the number of threads, so that results do not depend on it.
#pragma once

#include <algorithm>
#include <functional>

#include "support/index.hpp"

namespace nostra {

// How many threads parallel_for may use now. That is one inside another parallel_for, or where a
// fork has made OpenMP unsafe. Otherwise it is the calling thread's limit or, if it has none, the
// lower of the core quota and OpenMP's limit, which threadpoolctl and joblib can set.
int available_threads();

// Tells how many cores the whole process may keep busy, which in a container may be few.
void set_core_quota(int cores);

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
