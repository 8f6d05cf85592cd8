#include <pybind11/functional.h>
#include <pybind11/native_enum.h>

#include "bindings/design.hpp"
#include "scaling/completion.hpp"
#include "solve/newton.hpp"
#include "solve/prior.hpp"

namespace nostra::bindings {
namespace {

using Variables = const std::vector<Variable>&;
using MaybeArray = const std::optional<py::array>&;

void bind_families(py::module_& module) {
  py::class_<Family>(module, "Family")
      .def_property_readonly("outputs", &Family::outputs)
      .def_property_readonly("thresholds", &Family::thresholds)
      .def("evaluate", [](const Family& self, ArrayXd y, ArrayXXd scores, ArrayXd thresholds,
                          bool with_hessian) {
        if (scores.rows() != y.size() || scores.cols() != self.outputs() ||
            thresholds.size() != self.thresholds())
          throw py::value_error("the scores do not fit the family and y");
        RowDerivatives out;
        in_core([&] {
          self.evaluate({std::move(y), std::move(scores), thresholds}, with_hessian, out);
        });
        return std::tuple(std::move(out.loss), std::move(out.gradient), std::move(out.hessian));
      });
  py::class_<Binomial, Family>(module, "Binomial").def(py::init<>());
  py::class_<Multinomial, Family>(module, "Multinomial").def(py::init<Index>());
  py::class_<Cumulative, Family>(module, "Cumulative").def(py::init<Index>());
  py::class_<Gaussian, Family>(module, "Gaussian").def(py::init<double, double>());
  py::class_<Poisson, Family>(module, "Poisson").def(py::init<>());
  py::class_<Gamma, Family>(module, "Gamma").def(py::init<>());
  py::class_<Tweedie, Family>(module, "Tweedie").def(py::init<double>());
}

// Derivatives cross into Python as a tuple, which can be added up and sent between processes.
using Sums = std::tuple<double, VectorXd, MatrixXd, double, double>;

void bind_rows(py::module_& module) {
  py::class_<RowLikelihood>(module, "RowLikelihood")
      .def(py::init([](const Family& family, const OwningDesign& design,
                       const std::vector<Index>& terms, const py::array& y, MaybeArray offset,
                       const Weights& weights, MaybeArray copies) {
             const auto optional = [](MaybeArray array) {
               return array ? std::optional(column_of(*array)) : std::nullopt;
             };
             const Outcomes outcomes{column_of(y), optional(offset), optional(copies)};
             return design.on_rows(weights, [&](Rows rows) {
               return std::make_unique<RowLikelihood>(family, design.design, std::move(rows), terms,
                                                      outcomes);
             });
           }),
           py::keep_alive<1, 2>(), py::keep_alive<1, 3>(), py::keep_alive<1, 5>(),
           py::keep_alive<1, 6>(), py::keep_alive<1, 8>())
      .def(
          "__call__",
          [](const RowLikelihood& self, const VectorXd& point, const HessianTerms& terms) {
            auto [loss, gradient, hessian, expected, observed] = self(point, terms);
            return Sums(loss, std::move(gradient), std::move(hessian), expected, observed);
          },
          InCore());
}

// The centred terms, a column per output, with the coefficients that no row settles filled in.
MatrixXd coefficients_of(const Newton& newton) {
  const Coordinates& coordinates = newton.coordinates();
  VectorXd point = coordinates.point(newton.iterate().unknowns);
  for (const auto& block : coordinates.blocks())
    complete(*block.unknowns.moments, block.variable.shape, &point[block.place]);
  return point.tail(point.size() - coordinates.constants())
      .reshaped(Eigen::AutoSize, coordinates.outputs());
}

void bind_newton(py::module_& module) {
  using Pass = std::function<Sums(const VectorXd&, const HessianTerms&)>;
  const auto curvature = [](auto member) {
    return [=](const Newton& self) { return (*self.iterate().curvature).*member; };
  };
  py::class_<Newton>(module, "Newton")
      .def(py::init([](const Pass& pass, const Sample& sample, const Family& family,
                       Variables variables, const VectorXd& start) {
             const auto likelihood = [pass](const VectorXd& point, const HessianTerms& terms) {
               return std::apply([](auto&&... sums) { return Derivatives{std::move(sums)...}; },
                                 pass(point, terms));
             };
             return in_core([&] {
               return std::make_unique<Newton>(likelihood, sample, family, variables, start);
             });
           }),
           py::keep_alive<1, 3>())
      .def_property_readonly("unknowns", [](const Newton& self) { return self.iterate().unknowns; })
      .def_property_readonly("gradient", [](const Newton& self) { return self.iterate().gradient; })
      .def_property_readonly("loss", [](const Newton& self) { return self.iterate().loss; })
      .def_property_readonly("hessian", curvature(&Iterate::Curvature::hessian))
      .def_property_readonly("expected_variance", curvature(&Iterate::Curvature::expected_variance))
      .def_property_readonly("observed_variance", curvature(&Iterate::Curvature::observed_variance))
      .def_property_readonly("passes", &Newton::passes)
      .def_property_readonly("hessian_passes", &Newton::hessian_passes)
      .def("point",
           [](const Newton& self) { return self.coordinates().point(self.iterate().unknowns); })
      .def("coefficients", coefficients_of, InCore())
      .def("set_objective",
           [](Newton& self, std::optional<MatrixXd> precision, double lasso, double ridge) {
             self.set_objective(std::move(precision).value_or(MatrixXd()), {lasso, ridge});
           })
      .def(
          "relax",
          [](Newton& self, double tolerance, Index max_steps) {
            return self.relax({tolerance, max_steps}).sweeps;
          },
          InCore())
      .def(
          "optimise",
          [](Newton& self, Search search, double tolerance, Index max_steps) {
            const auto [progress, proven] = self.optimise(search, {tolerance, max_steps});
            return std::tuple(progress.sweeps, progress.converged, proven);
          },
          InCore())
      .def("refresh", &Newton::refresh, InCore())
      .def("runaway", &Newton::runaway, InCore());
  module.def("pulls", [](const Sample& sample, const Family& family, Variables variables,
                         const VectorXd& gradient) {
    return in_core([&] { return pulls(sample, family, variables, gradient); });
  });
}

Unknowns unknowns_of(const Sample& sample, const Variable& variable) {
  if (variable.term < 0 || variable.term >= sample.layout().terms())
    throw py::index_error("a variable names a term that the sample lacks");
  return {sample.moments(variable.term), variable.shape, 0};
}

void bind_unknowns(py::module_& module) {
  py::native_enum<PriorPart::Kind>(module, "PartKind", "enum.IntEnum")
      .value("slope", PriorPart::Kind::slope)
      .value("bends", PriorPart::Kind::bends)
      .value("categories", PriorPart::Kind::categories)
      .finalize();
  py::class_<Unknowns>(module, "Unknowns")
      .def(py::init(&unknowns_of), py::keep_alive<1, 2>())
      .def_readonly("count", &Unknowns::count)
      .def_readonly("apart", &Unknowns::apart)
      .def("expansion", expansion)
      .def("prior_parts", [](const Unknowns& self) {
        std::vector<std::tuple<PriorPart::Kind, Index, MatrixXd>> parts;
        for (PriorPart& part : prior_parts(self))
          parts.emplace_back(part.kind, part.rank, std::move(part.precision));
        return parts;
      });
}

}  // namespace

void bind_likelihood(py::module_& module) {
  bind_families(module);
  bind_rows(module);
  bind_newton(module);
  bind_unknowns(module);
}

}  // namespace nostra::bindings
