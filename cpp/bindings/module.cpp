#include "bindings/common.hpp"

PYBIND11_MODULE(_core, module) {
  using namespace nostra::bindings;
  module.doc() = "The C++ core of nostra. Private: the Python layer prepares its arguments.";
  bind_runtime(module);
  bind_data(module);
  bind_scaling(module);
  auto regression = module.def_submodule("regression");
  bind_regression(regression);
  auto cosa = module.def_submodule("cosa");
  bind_cosa(cosa);
}
