// A random table of predictors and a response, with its design.
#pragma once

#include "design/design.hpp"

namespace nostra {

constexpr Index kPredictors = 20;
inline const std::vector<double> kKnots = {-0.3, 0.3};

// Uniform on [-1, 1], or codes from 0 to 6. The last column is the response.
struct Data {
  Data(Index rows, bool categorical) : values(MatrixXd::Random(rows, kPredictors + 1)) {
    std::vector<Basis> bases(values.cols());
    for (Index j = 0; j < kPredictors; ++j) {
      bases[j].kind = categorical ? Basis::Kind::steps : Basis::Kind::spline;
      bases[j].spline = Spline(2, -1, 1, kKnots);
      if (!categorical) continue;
      bases[j].positions = {0, 1, 2, 3, 4, 5, 6};
      values.col(j) = (3.49 * (values.col(j).array() + 1)).floor();
    }
    design.layout = std::make_shared<Layout>(std::move(bases));
    for (Index j = 0; j < values.cols(); ++j) {
      design.columns.push_back(
          {reinterpret_cast<const char*>(&values(0, j)), rows, sizeof(double)});
    }
  }

  double bytes() const { return 8.0 * values.size(); }

  MatrixXd values;
  Design design;
};

}  // namespace nostra
