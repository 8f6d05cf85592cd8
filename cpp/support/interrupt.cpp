#include "support/interrupt.hpp"

#include <utility>

namespace nostra {

InterruptWatch*& InterruptWatch::current() {
  thread_local InterruptWatch* watch = nullptr;
  return watch;
}

InterruptWatch::InterruptWatch(std::function<void()> poll)
    : poll_(std::move(poll)), outer_(std::exchange(current(), this)) {}

InterruptWatch::~InterruptWatch() { current() = outer_; }

void InterruptWatch::check() {
  if (stopped_) throw Interrupted();
  if (std::this_thread::get_id() != owner_) return;
  const auto now = std::chrono::steady_clock::now();
  if (now - last_poll_ < std::chrono::milliseconds(50)) return;
  last_poll_ = now;
  try {
    poll_();
  } catch (...) {
    stopped_ = true;
    throw;
  }
}

void check_interrupt() {
  if (InterruptWatch* watch = InterruptWatch::current()) watch->check();
}

}  // namespace nostra
