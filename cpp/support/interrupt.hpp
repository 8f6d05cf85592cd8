// Long computations call check_interrupt() often, and unwind by exception when asked to stop.
#pragma once

#include <atomic>
#include <chrono>
#include <exception>
#include <functional>
#include <thread>

namespace nostra {

struct Interrupted : std::exception {
  const char* what() const noexcept override { return "the computation was interrupted"; }
};

// Watches one call into the core. `poll` runs now and then on the thread that made the call, and
// throws to stop it; the call's other threads then throw Interrupted at their next check.
class InterruptWatch {
 public:
  explicit InterruptWatch(std::function<void()> poll);
  ~InterruptWatch();
  InterruptWatch(const InterruptWatch&) = delete;

  void check();

  // The watch of the calling thread, or null. parallel_for lends it to its workers.
  static InterruptWatch*& current();

 private:
  std::function<void()> poll_;
  InterruptWatch* outer_;
  std::thread::id owner_ = std::this_thread::get_id();
  std::chrono::steady_clock::time_point last_poll_ = std::chrono::steady_clock::now();
  std::atomic<bool> stopped_ = false;
};

// A callback for progress bars. It runs after each step, on the thread that started the work.
using Report = std::function<void()>;

// Throws if the current call was asked to stop. It costs about as much as reading the clock.
void check_interrupt();

}  // namespace nostra
