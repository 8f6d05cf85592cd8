// What every binding needs: arrays in and out, and calls that release the GIL and honour Ctrl-C.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <optional>
#include <span>
#include <vector>

#include "data/column.hpp"
#include "support/interrupt.hpp"

namespace nostra::bindings {

namespace py = pybind11;
using namespace py::literals;

template <class T>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast>;

template <class T>
std::span<const T> view(const Array<T>& array) {
  return {array.data(), static_cast<std::size_t>(array.size())};
}

template <class T>
Array<T> to_array(const std::vector<T>& values) {
  return Array<T>(std::ssize(values), values.data());
}

// A view of a 1-D array, without a copy.
Column column_of(const py::array& array);
// Views of all the columns of some 1-D and 2-D arrays, which must have the same number of rows.
std::vector<Column> columns_of(const std::vector<py::array>& arrays);

using Weights = std::optional<Array<double>>;
const double* weights_of(const Weights& weights, Index rows);  // null if there are none

// While one lives the GIL is released, and check_interrupt() throws on Ctrl-C or cancellation.
class CoreCall {
 public:
  CoreCall();

 private:
  py::gil_scoped_release release_;
  InterruptWatch watch_;
};

// Runs work(), which must not touch Python objects, as a CoreCall.
template <class Work>
auto in_core(const Work& work) {
  const CoreCall call;
  return work();
}

void bind_runtime(py::module_& module);
void bind_data(py::module_& module);
void bind_scaling(py::module_& module);
void bind_design(py::module_& module);
void bind_solve(py::module_& module);
void bind_likelihood(py::module_& module);
void bind_boost(py::module_& module);
void bind_multivariate(py::module_& module);
void bind_cosa(py::module_& module);

}  // namespace nostra::bindings
