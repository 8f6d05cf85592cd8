#include "bindings/design.hpp"

#include <numeric>

#include "design/cross_products.hpp"
#include "design/curves.hpp"

namespace nostra::bindings {
namespace {

using Numbers = std::vector<double>;

// A column per term. They may differ in length, unless there are weights.
std::vector<Column> term_columns(const Layout& layout, const std::vector<py::array>& arrays,
                                 const Weights& weights) {
  if (std::ssize(arrays) != layout.terms()) throw py::value_error("each basis needs one column");
  std::vector<Column> columns;
  for (const py::array& array : arrays)
    weights_of(weights, columns.emplace_back(column_of(array)).size);
  return columns;
}

void bind_basis(py::module_& module) {
  const auto make = [](Basis::Kind kind, bool has_missing, Numbers special) {
    Basis basis;
    basis.kind = kind, basis.has_missing = has_missing, basis.special = std::move(special);
    return basis;
  };
  py::class_<Basis>(module, "Basis")
      .def_static("line",
                  [=](bool has_missing, Numbers special, double center, double scale) {
                    Basis basis = make(Basis::Kind::line, has_missing, special);
                    basis.center = center, basis.scale = scale;
                    return basis;
                  })
      .def_static("steps",
                  [=](bool has_missing, Index n_special, const Array<double>& positions,
                      bool ordered, bool measured) {
                    Basis basis = make(Basis::Kind::steps, has_missing, Numbers(n_special));
                    std::iota(basis.special.begin(), basis.special.end(), 0);
                    basis.positions.assign(positions.data(), positions.data() + positions.size());
                    basis.ordered = ordered, basis.measured = measured;
                    return basis;
                  })
      .def_static("spline",
                  [=](bool has_missing, Numbers special, int degree, double low, double high,
                      const Numbers& knots) {
                    Basis basis = make(Basis::Kind::spline, has_missing, special);
                    basis.spline = {degree, low, high, knots};
                    return basis;
                  })
      .def_static("surface",
                  [=](Index height, Index width, double resolution, MatrixXd tables) {
                    if (height < 1 || width < 1 || tables.cols() != height * width)
                      throw py::value_error("each function needs a value in every cell");
                    Basis basis = make(Basis::Kind::surface, false, {});
                    basis.plane = {height, width, resolution}, basis.tables = std::move(tables);
                    basis.ordered = false;
                    return basis;
                  })
      .def("periodic", [](Basis basis, MatrixXd cycle) {
        if (basis.kind != Basis::Kind::spline || cycle.cols() != basis.spline.size())
          throw py::value_error("the cycle must mix the spline's functions");
        basis.cycle = std::move(cycle), basis.ordered = false;
        return basis;
      });
}

void bind_samples(py::module_& module) {
  py::class_<Layout, py::smart_holder>(module, "Layout")
      .def(py::init<std::vector<Basis>>())
      .def_property_readonly("size", py::overload_cast<>(&Layout::size, py::const_))
      .def_property_readonly("offsets", &Layout::offsets)
      .def("restricted",
           [](const Layout& self, const std::vector<py::array>& arrays) {
             return self.restricted(term_columns(self, arrays, {}), nullptr);
           })
      .def("sample", [](std::shared_ptr<const Layout> self, MatrixXd sums, Index distinct_rows) {
        return in_core([&] { return gram_sample(self, std::move(sums), distinct_rows); });
      });

  py::class_<OwningDesign>(module, "Design")
      .def(py::init([](std::shared_ptr<const Layout> layout, const std::vector<py::array>& arrays,
                       std::vector<Index> carried) {
        Design design{std::move(layout), columns_of(arrays)};
        design.carried = std::move(carried);
        if (design.columns.empty() || std::ssize(design.columns) != design.layout->terms()) {
          throw py::value_error("each basis needs one column");
        }
        return OwningDesign{std::move(design), py::cast(arrays)};
      }))
      .def("restricted",
           [](const OwningDesign& self, const Weights& weights) {
             const double* own = weights_of(weights, self.design.total_rows());
             Design design = self.design;
             design.band_cache = nullptr;
             design.layout = in_core([&] {
               return std::make_shared<Layout>(design.layout->restricted(design.columns, own));
             });
             return OwningDesign{std::move(design), self.arrays};
           })
      .def("bands",
           [](const OwningDesign& self, Index term) {
             const Basis& basis = self.design.layout->basis(term);
             const Rows rows(self.design.total_rows(), nullptr);
             Eigen::VectorXi first(rows.count());
             MatrixXd values = MatrixXd::Ones(basis.band(), rows.count());
             for (Index begin = 0; begin < rows.count(); begin += kBlockRows) {
               const Index count = std::min(kBlockRows, rows.count() - begin);
               self.design.read_band(term, rows, begin, count, &first[begin], &values(0, begin));
             }
             return std::pair(first, values);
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

  py::class_<Sample>(module, "Sample")
      .def_property_readonly("total_weight", &Sample::total_weight)
      .def_property_readonly("layout", [](const Sample& self) { return self.layout(); })
      .def_property_readonly("offsets", [](const Sample& self) { return self.layout().offsets(); })
      .def("means", [](const Sample& self, Index term) { return self.moments(term).means(); })
      .def(
          "covariances",
          [](const Sample& self, const std::vector<Index>& terms, const VectorXd& c) {
            return self.covariances(terms, spanning(self, c));
          },
          InCore());
}

using CurveArrays = std::tuple<Array<double>, Array<double>, double, Numbers, Numbers>;
using ExportedCurves = std::vector<std::vector<CurveArrays>>;

ExportedCurves exported(const Curves& curves) {
  ExportedCurves result;
  for (const std::vector<Curve>& output : curves.by_output) {
    result.emplace_back();
    for (const auto& [breaks, table, missing, special, values, plane] : output)
      result.back().emplace_back(to_array(breaks), to_array(table), missing, special, values);
  }
  return result;
}

using Planes = std::vector<std::tuple<Index, Index, double>>;  // one per term
using CurvesState = std::tuple<std::vector<Index>, ExportedCurves, Planes>;

CurvesState state_of(const Curves& curves) {
  Planes planes;
  for (const Curve& own : curves.by_output.at(0))
    planes.emplace_back(own.plane.height, own.plane.width, own.plane.resolution);
  return {curves.terms, exported(curves), planes};
}

Curves imported(const CurvesState& state) {
  const auto& [terms, outputs, planes] = state;
  const auto copy = [](const Array<double>& a) { return Numbers(a.data(), a.data() + a.size()); };
  Curves curves{terms, {}};
  for (const auto& output : outputs) {
    std::vector<Curve>& own = curves.by_output.emplace_back();
    for (const auto& [breaks, table, missing, special, values] : output) {
      const auto [height, width, resolution] = planes.at(own.size());
      own.push_back(
          {copy(breaks), copy(table), missing, special, values, {height, width, resolution}});
    }
  }
  return curves;
}

// Each term on its own array, laid end to end: those of term k from starts[k] on. A fractional
// category code stands for a value between two ordered categories.
MatrixXd on_grids(const Curves& curves, const std::vector<py::array>& arrays,
                  const std::vector<Index>& starts, Index size) {
  MatrixXd values = MatrixXd::Zero(size, curves.by_output.size());
  for (std::size_t k = 0; k < curves.terms.size(); ++k) {
    const Column column = column_of(arrays.at(curves.terms[k]));
    const Index start = starts.at(curves.terms[k]);
    if (start < 0 || start + column.size > size) throw py::value_error("a grid does not fit");
    for (Index output = 0; output < values.cols(); ++output) {
      const Curve& own = curves.by_output[output][k];
      if (own.breaks.empty() && own.plane.cells() == 0 && column.is_floating()) {
        add_between_codes(own, column, &values(start, output));
        continue;
      }
      const AppliedCurve curve = applied(own, column, 0);
      add_curves({&curve, 1}, &values(start, output));
    }
  }
  return values;
}

using CurveArguments = std::tuple<py::array, CurveArrays, Index>;

py::tuple evaluate_curves(const std::vector<CurveArguments>& arguments, Index rows, Index outputs) {
  std::vector<AppliedCurve> curves;
  for (const auto& [array, curve, output] : arguments) {
    const auto& [breaks, table, missing, special, values] = curve;
    curves.push_back(
        {column_of(array), view(breaks), view(table), missing, special, values, output});
    if (array.shape(0) != rows || output < 0 || output >= outputs)
      throw py::value_error("a curve does not fit the output");
  }
  py::array_t<double, py::array::f_style> values({rows, outputs});
  double* out = values.mutable_data();
  std::optional<CoreCall> call;  // a short job costs less than passing the GIL to and fro
  if (rows * std::ssize(curves) > 20000) call.emplace();
  std::fill_n(out, rows * outputs, 0.0);
  const std::vector<Index> missing = add_curves(curves, out);
  call.reset();
  return py::make_tuple(values, missing);
}

void bind_curves(py::module_& module) {
  py::class_<Curves>(module, "Curves")
      .def(py::init([](const Sample& sample, const std::vector<Index>& terms, const MatrixXd& c,
                       const std::vector<py::array>& training, const Weights& weights,
                       const std::optional<VectorXd>& sum) {
        const std::vector<Column> columns = term_columns(sample.layout(), training, weights);
        const double* own = weights ? weights->data() : nullptr;
        return curves_of(sample, terms, spanning(sample, c), columns, own,
                         sum ? &spanning(sample, *sum) : nullptr);
      }))
      .def_static("of",
                  [](const ExportedCurves& outputs) {
                    std::vector<Index> terms(outputs.at(0).size());
                    std::iota(terms.begin(), terms.end(), 0);
                    return imported({terms, outputs, Planes(terms.size(), {0, 0, 1})});
                  })
      .def_readonly("terms", &Curves::terms)
      .def("export", exported)
      .def("on_grids", on_grids)
      .def("sums",
           [](const Curves& self, const std::vector<py::array>& arrays) {
             const std::vector<Column> columns = columns_of(arrays);
             for (const Index term : self.terms) {
               if (term >= std::ssize(columns)) throw py::value_error("each term needs a column");
             }
             return in_core([&] { return sum_curves(self, columns); });
           })
      .def(py::pickle(&state_of, &imported));
  module.def("evaluate_curves", evaluate_curves);
}

}  // namespace

void bind_design(py::module_& module) {
  bind_basis(module);
  bind_samples(module);
  bind_curves(module);
}

}  // namespace nostra::bindings
