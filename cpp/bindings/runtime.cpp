// Threads, interruption, running out of memory, and the instruction set.
#include <atomic>
#include <memory>
#include <new>
#include <stdexcept>

#include "bindings/common.hpp"
#include "support/instruction_set.hpp"
#include "support/parallel.hpp"

namespace nostra::bindings {
namespace {

// Only Python's main thread sees Ctrl-C. It stops worker threads by setting this flag, which
// their calls into the core poll.
struct Cancellation {
  std::atomic<bool> requested = false;
};

thread_local std::shared_ptr<Cancellation> cancellation;

void poll_python() {
  if (cancellation && cancellation->requested) throw std::runtime_error("the work was cancelled");
  const py::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

// Without this, users would read only "std::bad_alloc" or "vector::reserve".
void explain_lack_of_memory(std::exception_ptr failure) {
  constexpr const char* message =
      "nostra ran out of memory. Use fewer rows, columns or categories, or a lower n_jobs, "
      "or give the process more memory.";
  try {
    if (failure) std::rethrow_exception(failure);
  } catch (const std::bad_alloc&) {
    py::set_error(PyExc_MemoryError, message);
  } catch (const std::length_error&) {
    py::set_error(PyExc_MemoryError, message);
  }
}

}  // namespace

CoreCall::CoreCall() : watch_(poll_python) {}

void bind_runtime(py::module_& module) {
  py::register_local_exception_translator(explain_lack_of_memory);

  py::class_<Cancellation, std::shared_ptr<Cancellation>>(module, "Cancellation")
      .def(py::init())
      .def("watch_this_thread", [](std::shared_ptr<Cancellation> self) { cancellation = self; })
      .def("request", [](Cancellation& self) { self.requested = true; });

  module.def("available_threads", available_threads);
  module.def("set_core_quota", set_core_quota, "cores"_a);
  module.def("set_thread_limit", set_thread_limit, "threads"_a);

  module.attr("instruction_set") = name_of(instruction_set());
  py::list supported;
  for (const auto set : {InstructionSet::baseline, InstructionSet::avx2, InstructionSet::avx512}) {
    if (is_supported(set)) supported.append(name_of(set));
  }
  module.attr("supported_instruction_sets") = supported;
}

}  // namespace nostra::bindings
