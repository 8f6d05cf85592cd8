#include <pybind11/functional.h>

#include "bindings/design.hpp"
#include "boost/boosting.hpp"

namespace nostra::bindings {

void bind_boost(py::module_& module) {
  py::class_<Boosted>(module, "Boosted")
      .def_readonly("fit", &Boosted::fit)
      .def_readonly("error", &Boosted::error)
      .def_readonly("rises", &Boosted::rises);
  module.def("boost", boost, InCore());
}

}  // namespace nostra::bindings
