#include "boost/working.hpp"

namespace nostra {

Working linearise(const Family& family, const Scored& rows) {
  RowDerivatives found;
  const Index others = family.outputs();
  if (others == 1) {
    family.evaluate(rows, true, found);
    return {std::move(found.loss), -found.gradient.col(0), found.hessian.col(0)};
  }
  const ArrayXXd odds = rows.scores.rightCols(others).colwise() - rows.scores.col(0);
  family.evaluate({rows.y, odds, rows.thresholds}, false, found);
  // A class's residual is 1 - p or -p, for its probability p. So they sum to 0, and give p (1 - p).
  ArrayXXd residuals(rows.y.size(), others + 1);
  residuals << found.gradient.rowwise().sum(), -found.gradient;
  return {std::move(found.loss), residuals, (residuals.abs() * (1 - residuals.abs())).max(0.0)};
}

}  // namespace nostra
