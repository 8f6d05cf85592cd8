// What the bindings of every solver need from those of the design.
#pragma once

#include <pybind11/eigen.h>

#include "bindings/common.hpp"
#include "design/sample.hpp"

namespace nostra::bindings {

using InCore = py::call_guard<CoreCall>;

// Holds the arrays that the design's columns point into.
struct OwningDesign {
  Design design;
  py::object arrays;

  template <class Work>
  auto on_rows(const Weights& weights, const Work& work) const {
    const double* own = weights_of(weights, design.total_rows());
    return in_core([&] { return work(Rows(design.total_rows(), own)); });
  }
};

// The coefficients themselves, after checking that there is a row for each basis function.
template <class Matrix>
const Matrix& spanning(const Sample& sample, const Matrix& c) {
  if (c.rows() != sample.layout().size())
    throw py::value_error("the coefficients do not span the layout");
  return c;
}

}  // namespace nostra::bindings
