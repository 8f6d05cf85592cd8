#include <pybind11/functional.h>
#include <pybind11/native_enum.h>

#include "bindings/design.hpp"
#include "solve/description.hpp"
#include "solve/discriminant.hpp"
#include "solve/path.hpp"

namespace nostra::bindings {
namespace {

using Variables = const std::vector<Variable>&;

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
  py::class_<Scoring>(module, "Scoring")
      .def_readonly("coefficients", &Scoring::coefficients)
      .def_readonly("class_scores", &Scoring::class_scores)
      .def_property_readonly("rounds", [](const Scoring& self) { return self.progress.sweeps; })
      .def_property_readonly("converged",
                             [](const Scoring& self) { return self.progress.converged; });
  py::class_<Path>(module, "Path")
      .def_readonly("weights", &Path::weights)
      .def_readonly("losses", &Path::losses)
      .def_readonly("errors", &Path::errors)
      .def_readonly("converged", &Path::converged);
}

void bind_solvers(py::module_& module) {
  module.def("fit", fit_schedule, InCore());
  module.def("largest_penalty", largest_penalty, InCore());
  module.def(
      "path",
      [](const Sample& sample, const Schedule& schedule, const std::vector<double>& alphas,
         double l1_ratio, double step, const Sample* held_out, const Report& report) {
        std::vector<Penalty> penalties;
        for (const double alpha : alphas)
          penalties.push_back({alpha * l1_ratio, alpha * (1 - l1_ratio)});
        return trace_path(sample, schedule, penalties, step, held_out, report);
      },
      InCore());
  module.def("validate",
             [](const Sample& training, const std::vector<const Schedule*>& schedules,
                const OwningDesign& all, const Weights& training_weights, const Weights& held_out) {
               const double* own = weights_of(training_weights, all.design.total_rows());
               return all.on_rows(held_out, [&](const Rows& rows) {
                 return validate(training, schedules, all.design, own, rows);
               });
             });
  module.def(
      "score_classes",
      [](const Sample& sample, Variables single, Variables multiple, Index class_term,
         Index dimensions, double tolerance, Index max_rounds) {
        return score_classes(sample, single, multiple, class_term, dimensions,
                             {tolerance, max_rounds});
      },
      InCore());
}

void bind_descriptions(py::module_& module) {
  module.def("products_with_term", products_with_term, InCore());
  module.def("response_unit", [](const Sample& sample, Index term, const VectorXd& c) {
    return response_unit(sample, term, spanning(sample, c));
  });
  module.def("signed_weights", [](const Sample& sample, Variables variables, const VectorXd& c) {
    return signed_weights(sample, variables, spanning(sample, c));
  });
  module.def("degrees_of_freedom",
             [](const Sample& sample, Variables variables, const VectorXd& c) {
               return degrees_of_freedom(sample, variables, spanning(sample, c));
             });
  module.def(
      "describe",
      [](const Sample& sample, Variables variables, const VectorXd& c, const VectorXd& target) {
        return describe(sample, variables, spanning(sample, c), spanning(sample, target));
      },
      InCore());
}

}  // namespace

void bind_solve(py::module_& module) {
  bind_schedule(module);
  bind_results(module);
  bind_solvers(module);
  bind_descriptions(module);
}

}  // namespace nostra::bindings
