// Threads, interruption and the instruction set.
#include <atomic>
#include <memory>

#include "bindings/common.hpp"
#include "support/instruction_set.hpp"
#include "support/parallel.hpp"

namespace nostra::bindings {
namespace {

// Only Python's main thread sees signals, so it stops the others through one of these.
struct Cancellation {
  std::atomic<bool> requested = false;
};

thread_local std::shared_ptr<Cancellation> cancellation;

void poll_python() {
  if (cancellation && cancellation->requested) throw std::runtime_error("the work was cancelled");
  const py::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

}  // namespace

CoreCall::CoreCall() : watch_(poll_python) {}

void bind_runtime(py::module_& module) {
  py::class_<Cancellation, std::shared_ptr<Cancellation>>(module, "Cancellation")
      .def(py::init())
      .def("watch_this_thread", [](std::shared_ptr<Cancellation> self) { cancellation = self; })
      .def("request", [](Cancellation& self) { self.requested = true; });

  module.def("available_threads", available_threads);
  module.def("set_thread_limit", set_thread_limit, "threads"_a);

  module.attr("instruction_set") = name_of(instruction_set());
  py::list supported;
  for (const auto set : {InstructionSet::baseline, InstructionSet::avx2, InstructionSet::avx512}) {
    if (is_supported(set)) supported.append(name_of(set));
  }
  module.attr("supported_instruction_sets") = supported;
}

}  // namespace nostra::bindings
