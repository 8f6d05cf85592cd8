#include <pybind11/functional.h>
#include <pybind11/native_enum.h>

#include "bindings/design.hpp"
#include "boost/boosting.hpp"
#include "boost/pairs.hpp"

namespace nostra::bindings {
namespace {

void bind_pairs(py::module_& module) {
  py::class_<PairAxis>(module, "PairAxis").def(py::init<const VectorXd&, Index, MatrixXd>());
  py::class_<PairFold>(module, "PairFold").def(py::init<ArrayXd, ArrayXd, ArrayXXd>());
  py::class_<BoostedPairs>(module, "BoostedPairs")
      .def_readonly("pairs", &BoostedPairs::pairs)
      .def_readonly("tables", &BoostedPairs::tables)
      .def_readonly("held_out", &BoostedPairs::held_out)
      .def_readonly("parts", &BoostedPairs::parts)
      .def_readonly("loss", &BoostedPairs::loss)
      .def_readonly("sweeps", &BoostedPairs::sweeps);
  module.def(
      "boost_pairs",
      [](const Family& family, ArrayXd y, ArrayXd thresholds, std::vector<PairAxis> axes,
         std::vector<PairFold> folds, const std::vector<Pair>& candidates,
         std::optional<Index> most, Detail detail, const Report& report) {
        return boost_pairs({family, std::move(y), std::move(thresholds), std::move(axes),
                            std::move(folds), detail},
                           candidates, most, report);
      },
      InCore());
}

}  // namespace

void bind_boost(py::module_& module) {
  py::native_enum<Detail>(module, "Detail", "enum.Enum")
      .value("draft", Detail::draft)
      .value("smooth", Detail::smooth)
      .value("fine", Detail::fine)
      .finalize();
  py::class_<Boosted>(module, "Boosted")
      .def_readonly("fit", &Boosted::fit)
      .def_readonly("error", &Boosted::error)
      .def_readonly("rises", &Boosted::rises)
      .def_readonly("folds", &Boosted::folds);
  module.def("boost", boost, InCore());
  module.def(
      "linearise",
      [](const Family& family, ArrayXd y, ArrayXXd scores, ArrayXd thresholds) {
        if (scores.rows() != y.size() || scores.cols() != boosted_outputs(family) ||
            thresholds.size() != family.thresholds())
          throw py::value_error("the scores do not fit the family and y");
        Working at = linearise(family, {std::move(y), std::move(scores), std::move(thresholds)});
        return std::tuple(std::move(at.loss), std::move(at.residuals), std::move(at.curvatures));
      },
      InCore());
  bind_pairs(module);
}

}  // namespace nostra::bindings
