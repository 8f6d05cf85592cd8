#include "bindings/common.hpp"

PYBIND11_MODULE(_core, module) {
  using namespace nostra::bindings;
  module.doc() = "The C++ core of nostra. Private: the Python layer prepares its arguments.";
  bind_runtime(module);
  bind_data(module);
  auto cosa = module.def_submodule("cosa");
  bind_cosa(cosa);
}
