#include "bindings/common.hpp"

PYBIND11_MODULE(_core, module) {
  using namespace nostra::bindings;
  module.doc() = "The C++ core of nostra. Private: the Python layer prepares its arguments.";
  bind_runtime(module);
  bind_data(module);
  bind_scaling(module);
  auto design = module.def_submodule("design");
  bind_design(design);
  auto solve = module.def_submodule("solve");
  bind_solve(solve);
  auto likelihood = module.def_submodule("likelihood");
  bind_likelihood(likelihood);
  auto boost = module.def_submodule("boost");
  bind_boost(boost);
  auto multivariate = module.def_submodule("multivariate");
  bind_multivariate(multivariate);
  auto cosa = module.def_submodule("cosa");
  bind_cosa(cosa);
}
