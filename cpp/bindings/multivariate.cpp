#include <pybind11/eigen.h>

#include "bindings/common.hpp"
#include "multivariate/homogeneity.hpp"

namespace nostra::bindings {

void bind_multivariate(py::module_& module) {
  py::class_<Item>(module, "Item").def(py::init<Variable, double, bool>());

  py::class_<HomogeneitySettings>(module, "Settings")
      .def(py::init<Index, Index, bool, Index, std::uint64_t, double, Index>(), "dimensions"_a,
           "further"_a, "passive"_a, "starts"_a, "seed"_a, "tolerance"_a, "max_steps"_a);

  py::class_<Homogeneity>(module, "Homogeneity")
      .def_readonly("eigenvalues", &Homogeneity::eigenvalues)
      .def_readonly("quantifications", &Homogeneity::quantifications)
      .def_readonly("loadings", &Homogeneity::loadings)
      .def_readonly("products", &Homogeneity::products)
      .def_readonly("means", &Homogeneity::means)
      .def_readonly("squares", &Homogeneity::squares)
      .def_readonly("centres", &Homogeneity::centres)
      .def_readonly("steps", &Homogeneity::steps)
      .def_readonly("nested", &Homogeneity::nested)
      .def_readonly("converged", &Homogeneity::converged);

  module.def("fit_homogeneity", fit_homogeneity, py::call_guard<CoreCall>());
}

}  // namespace nostra::bindings
