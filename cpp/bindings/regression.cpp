#include <pybind11/eigen.h>
#include <pybind11/functional.h>
#include <pybind11/native_enum.h>

#include "bindings/common.hpp"
#include "boost/boosting.hpp"
#include "design/cross_products.hpp"
#include "design/curves.hpp"
#include "solve/description.hpp"
#include "solve/discriminant.hpp"
#include "solve/path.hpp"

namespace nostra::bindings {
namespace {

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

void bind_design(py::module_& module) {
  const auto copy = [](const Array<double>& values) {
    return std::vector<double>(values.data(), values.data() + values.size());
  };
  py::class_<Basis>(module, "Basis")
      .def_static("line",
                  [](bool has_missing, double center, double scale) {
                    Basis basis;
                    basis.has_missing = has_missing, basis.center = center, basis.scale = scale;
                    return basis;
                  })
      .def_static(
          "steps",
          [=](bool has_missing, const Array<double>& positions, bool ordered, bool measured) {
            Basis basis;
            basis.kind = Basis::Kind::steps, basis.has_missing = has_missing;
            basis.positions = copy(positions), basis.ordered = ordered, basis.measured = measured;
            return basis;
          })
      .def_static("spline", [](bool has_missing, int degree, double low, double high,
                               const std::vector<double>& knots) {
        Basis basis;
        basis.kind = Basis::Kind::spline, basis.has_missing = has_missing;
        basis.spline = {degree, low, high, knots};
        return basis;
      });

  py::class_<Layout, py::smart_holder>(module, "Layout")
      .def(py::init<std::vector<Basis>>())
      .def_property_readonly("size", py::overload_cast<>(&Layout::size, py::const_))
      .def_property_readonly("offsets", &Layout::offsets)
      .def("sample", [](std::shared_ptr<const Layout> self, MatrixXd sums, Index distinct_rows) {
        return in_core([&] { return gram_sample(self, std::move(sums), distinct_rows); });
      });

  py::class_<OwningDesign>(module, "Design")
      .def(py::init([](std::shared_ptr<const Layout> layout, const std::vector<py::array>& arrays) {
        Design design{std::move(layout), columns_of(arrays)};
        if (design.columns.empty() || std::ssize(design.columns) != design.layout->terms()) {
          throw py::value_error("each basis needs one column");
        }
        return OwningDesign{std::move(design), py::cast(arrays)};
      }))
      .def("restricted",
           [](const OwningDesign& self, const Weights& weights) {
             return OwningDesign{
                 self.on_rows(weights,
                              [&](const Rows& rows) { return self.design.restricted(rows); }),
                 self.arrays};
           })
      .def("cross_products",
           [](const OwningDesign& self, const Weights& weights) {
             return self.on_rows(weights, [&](const Rows& rows) {
               return std::pair(cross_products(self.design, rows), self.design.distinct_rows(rows));
             });
           })
      .def("sample", [](const OwningDesign& self, const Weights& weights, bool keep_rows) {
        return self.on_rows(weights, [&, &design = self.design](const Rows& rows) {
          if (keep_rows) return row_sample(design, rows);
          return gram_sample(design.layout, cross_products(design, rows),
                             design.distinct_rows(rows));
        });
      });
}

void bind_schedule(py::module_& module) {
  py::native_enum<Shape>(module, "Shape", "enum.Enum")
      .value("linear", Shape::linear)
      .value("free", Shape::free)
      .value("monotone", Shape::monotone)
      .finalize();
  py::native_enum<Search>(module, "Search", "enum.Enum")
      .value("local", Search::local)
      .value("auto", Search::automatic)
      .value("exact", Search::exact)
      .finalize();
  module.attr("EITHER_DIRECTION") = kEitherDirection;
  module.attr("MOST_DIRECT") = kMostDirect;

  py::class_<Variable>(module, "Variable")
      .def(py::init<Index, Shape, int>())
      .def_readonly("term", &Variable::term)
      .def_readonly("shape", &Variable::shape)
      .def_readonly("direction", &Variable::direction);

  py::class_<Schedule>(module, "Schedule")
      .def(py::init(
          [](Variable response,
             const std::vector<std::pair<std::vector<Variable>, std::optional<Index>>>& components,
             double lasso, double ridge, double learning_rate, Search search, double tolerance,
             Index max_sweeps) {
            Schedule schedule{response,      {},     {lasso, ridge},
                              learning_rate, search, {tolerance, max_sweeps}};
            for (const auto& [variables, sweeps] : components)
              schedule.components.push_back({variables, sweeps});
            return schedule;
          }));
}

void bind_results(py::module_& module) {
  py::class_<Fit>(module, "Fit")
      .def_readonly("response", &Fit::response)
      .def_readonly("components", &Fit::components)
      .def_readonly("losses", &Fit::losses)
      .def_readonly("sweeps", &Fit::sweeps)
      .def_readonly("converged", &Fit::converged)
      .def_readonly("proven", &Fit::proven)
      .def_property_readonly("total", &Fit::total);
  py::class_<Description>(module, "Description")
      .def_readonly("weights", &Description::weights)
      .def_readonly("transformations", &Description::transformations)
      .def_readonly("originals", &Description::originals)
      .def_readonly("correlations", &Description::correlations)
      .def_readonly("df", &Description::df)
      .def_readonly("most_df", &Description::most_df);
  py::class_<Boosted>(module, "Boosted")
      .def_readonly("fit", &Boosted::fit)
      .def_readonly("error", &Boosted::error);
  py::class_<Path>(module, "Path")
      .def_readonly("weights", &Path::weights)
      .def_readonly("losses", &Path::losses)
      .def_readonly("errors", &Path::errors)
      .def_readonly("converged", &Path::converged);
}

const VectorXd& spanning(const Sample& sample, const VectorXd& c) {
  if (c.size() != sample.layout().size())
    throw py::value_error("the coefficients do not span the layout");
  return c;
}

void bind_sample(py::module_& module) {
  using Variables = const std::vector<Variable>&;
  py::class_<Sample>(module, "Sample")
      .def_property_readonly("total_weight", &Sample::total_weight)
      .def_property_readonly("offsets", [](const Sample& self) { return self.layout().offsets(); })
      .def("means", [](const Sample& self, Index term) { return self.moments(term).means(); })
      .def("boost", boost, InCore())
      .def("fit", fit_schedule, InCore())
      .def("largest_penalty", largest_penalty, InCore())
      .def("products_with_term", products_with_term, InCore())
      .def("rescale_jointly", rescale_jointly, InCore())
      .def("response_unit",
           [](const Sample& self, Index term, const VectorXd& c) {
             return response_unit(self, term, spanning(self, c));
           })
      .def("weights",
           [](const Sample& self, Variables variables, const VectorXd& c) {
             return signed_weights(self, variables, spanning(self, c));
           })
      .def("df",
           [](const Sample& self, Variables variables, const VectorXd& c) {
             return degrees_of_freedom(self, variables, spanning(self, c));
           })
      .def(
          "describe",
          [](const Sample& self, Variables variables, const VectorXd& c, const VectorXd& target) {
            return describe(self, variables, spanning(self, c), spanning(self, target));
          },
          InCore())
      .def(
          "covariances",
          [](const Sample& self, const std::vector<Index>& terms, const VectorXd& c) {
            return self.covariances(terms, spanning(self, c));
          },
          InCore())
      .def("validate", validate, InCore())
      .def(
          "path",
          [](const Sample& self, const Schedule& schedule, const std::vector<double>& alphas,
             double l1_ratio, double step, const Sample* held_out, const Report& report) {
            std::vector<Penalty> penalties;
            for (const double alpha : alphas)
              penalties.push_back({alpha * l1_ratio, alpha * (1 - l1_ratio)});
            return trace_path(self, schedule, penalties, step, held_out, report);
          },
          InCore())
      .def("curves", [](const Sample& self, const std::vector<Index>& terms, const VectorXd& c) {
        py::list curves;
        for (const Index term : terms) {
          const Curve curve =
              curve_of(self.moments(term), &spanning(self, c)[self.layout().offset(term)]);
          curves.append(
              py::make_tuple(to_array(curve.breaks), to_array(curve.table), curve.missing));
        }
        return curves;
      });
}

using CurveArguments = std::tuple<py::array, Array<double>, Array<double>, double, Index>;

py::array evaluate_curves(const std::vector<CurveArguments>& arguments, Index rows, Index outputs) {
  std::vector<AppliedCurve> curves;
  for (const auto& [array, breaks, table, missing, output] : arguments) {
    curves.push_back({column_of(array), view(breaks), view(table), missing, output});
    if (array.shape(0) != rows || output < 0 || output >= outputs)
      throw py::value_error("a curve does not fit the output");
  }
  py::array_t<double, py::array::f_style> values({rows, outputs});
  double* out = values.mutable_data();
  std::optional<CoreCall> call;  // a short job costs less than passing the GIL to and fro
  if (rows * std::ssize(curves) > 20000) call.emplace();
  std::fill_n(out, rows * outputs, 0.0);
  add_curves(curves, out);
  call.reset();
  return values;
}

}  // namespace

void bind_regression(py::module_& module) {
  bind_design(module);
  bind_schedule(module);
  bind_results(module);
  bind_sample(module);
  module.def("evaluate_curves", evaluate_curves);
}

}  // namespace nostra::bindings
