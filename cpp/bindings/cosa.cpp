// COSA on standardised tables.
#include <algorithm>
#include <cmath>
#include <optional>

#include "bindings/common.hpp"
#include "cosa/importance.hpp"
#include "cosa/path.hpp"
#include "support/parallel.hpp"

namespace nostra::bindings {
namespace {

using namespace cosa;

void require(bool condition, const char* message) {
  if (!condition) throw py::value_error(message);
}

// Codes of categories must be exact in single precision, and may number the objects.
constexpr Index kMostObjects = 1 << 23;

std::vector<const double*> rows_of(const Array<double>& matrix, Index columns) {
  require(matrix.ndim() == 2 && matrix.shape(1) == columns, "a row needs a value per attribute");
  require(matrix.shape(0) <= kMostObjects, "there are too many objects");
  std::vector<const double*> rows(matrix.shape(0));
  for (Index i = 0; i < std::ssize(rows); ++i) rows[i] = matrix.data() + i * columns;
  return rows;
}

Attributes attributes_of(const Array<std::int8_t>& kinds, const Array<double>& parameters,
                         bool squared) {
  require(kinds.size() == parameters.size(), "each attribute needs a kind and a parameter");
  require(std::ranges::all_of(view(parameters), [](double h) { return std::abs(h) <= 1e100; }),
          "the attributes' parameters must be at most 1e100 in size");
  return {view(kinds), view(parameters), squared};
}

py::tuple fit(const Array<double>& values, const Array<std::int8_t>& kinds,
              const Array<double>& parameters, bool squared, const Settings& settings,
              const std::optional<py::function>& after_step) {
  const Attributes attributes = attributes_of(kinds, parameters, squared);
  const auto rows = rows_of(values, kinds.size());
  const Index size = std::ssize(rows), columns = kinds.size();
  Array<double> distances({size, size}), weights({size, columns});
  double *distance_cells = distances.mutable_data(), *weight_cells = weights.mutable_data();
  Work work;
  {
    const CoreCall call;
    Objects objects(rows, attributes);
    work = run_path(objects, settings, distance_cells, [&] {
      if (!after_step) return;
      const py::gil_scoped_acquire gil;
      (*after_step)();
    });
    parallel_for(size, 4.0 * size * columns, [&](Index object) {
      objects.export_weights(object, std::span(weight_cells + object * columns, columns));
    });
  }
  const py::dict counts("single_pairs"_a = work.single_pairs, "double_pairs"_a = work.double_pairs,
                        "weight_updates"_a = work.weight_updates);
  return py::make_tuple(distances, weights, counts);
}

// The objects that have weights come first; the rest are newcomers.
Array<double> place(const Array<double>& values, const Array<std::int8_t>& kinds,
                    const Array<double>& parameters, bool squared, const Settings& settings,
                    const Array<double>& weights) {
  const Attributes attributes = attributes_of(kinds, parameters, squared);
  const auto rows = rows_of(values, kinds.size()), weight_rows = rows_of(weights, kinds.size());
  const Index known = std::ssize(weight_rows);
  require(known <= std::ssize(rows), "there are weights for more objects than there are");
  Array<double> distances({std::ssize(rows) - known, known});
  double* cells = distances.mutable_data();
  {
    const CoreCall call;
    Objects objects(rows, attributes);
    parallel_for(known, 4.0 * known * objects.width(),
                 [&](Index object) { objects.import_weights(object, weight_rows[object]); });
    place_newcomers(objects, known, settings, cells);
  }
  return distances;
}

Array<double> importance(const Array<double>& values, const Array<Index>& objects,
                         const Array<double>& ranges, const Array<bool>& categorical,
                         const Array<bool>& memberships) {
  require(memberships.ndim() == 2 && memberships.shape(1) > 0, "groups must be rows of flags");
  const Index size = memberships.shape(1), attributes = ranges.size();
  require(values.size() == attributes * size && objects.size() == values.size() &&
              categorical.size() == attributes,
          "the arrays disagree on the number of objects or attributes");
  require(std::ranges::all_of(view(objects), [&](Index i) { return i >= 0 && i < size; }),
          "an object's position is out of range");
  Array<double> importances({memberships.shape(0), attributes});
  double* cells = importances.mutable_data();
  {
    const CoreCall call;
    measure_importance({size, view(values), view(objects), view(ranges), view(categorical)},
                       view(memberships), cells);
  }
  return importances;
}

}  // namespace

void bind_cosa(py::module_& module) {
  py::class_<Settings>(module, "Settings")
      .def(py::init<double, double, int, int, bool>(), "lam"_a, "relax"_a, "n_neighbors"_a,
           "n_steps"_a, "whole"_a);
  module.def("fit", fit, "values"_a, "kinds"_a, "parameters"_a, "squared"_a, "settings"_a,
             "after_step"_a = py::none());
  module.def("place", place, "values"_a, "kinds"_a, "parameters"_a, "squared"_a, "settings"_a,
             "weights"_a);
  module.def("importance", importance, "values"_a, "objects"_a, "ranges"_a, "categorical"_a,
             "memberships"_a);
}

}  // namespace nostra::bindings
