// The public building blocks. Python checks values; these check what memory safety needs.
#include <pybind11/eigen.h>

#include "bindings/common.hpp"
#include "scaling/isotonic.hpp"
#include "scaling/nnls.hpp"
#include "scaling/spline.hpp"

namespace nostra::bindings {

void bind_scaling(py::module_& module) {
  module.attr("MAX_DEGREE") = kMaxDegree;

  module.def("isotonic", [](const Array<double>& sums, const Weights& weights, int direction) {
    const double* own = weights_of(weights, sums.size());
    Array<double> fit(sums.size());
    const double gain = in_core([&, out = fit.mutable_data()] {
      IsotonicRegression regression;
      const double result = regression.pool(sums.data(), own, sums.size(), direction);
      regression.write(out);
      return result;
    });
    return py::make_tuple(fit, gain);
  });

  module.def("ispline_basis", [](const Array<double>& x, int degree, double low, double high,
                                 const Array<double>& knots) {
    const Spline spline(degree, low, high, view(knots));
    Array<double> basis({x.size(), spline.size() - 1});
    in_core([&, out = basis.mutable_data()] { ispline_basis(spline, view(x), out); });
    return basis;
  });

  module.def("nnls", [](MatrixXd a, VectorXd b) {
    if (a.rows() != b.size()) throw py::value_error("A and b differ in their number of rows");
    return in_core([&] { return nnls(std::move(a), std::move(b)); });
  });
}

}  // namespace nostra::bindings
