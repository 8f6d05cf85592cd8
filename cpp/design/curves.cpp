#include "design/curves.hpp"

namespace nostra {
namespace {

template <int Order>
void add_polynomials(const AppliedCurve& curve, const double* x, Index count,
                     double* __restrict out) {
  const std::span<const double> breaks = curve.breaks;
  const Index order = Order > 0 ? Order : curve.table.size() / (breaks.size() + 1);
  std::int32_t pieces[kBlockRows];
  count_at_most(breaks, x, count, pieces);
  for (Index i = 0; i < count; ++i) {
    const Index piece = pieces[i];
    const double from_break = x[i] - breaks[piece - (piece > 0)];
    const double* powers = curve.table.data() + piece * order;
    double value = powers[order - 1];
    for (Index k = order - 2; k >= 0; --k) value = value * from_break + powers[k];
    out[i] += std::isnan(x[i]) ? curve.missing : value;
  }
}

void add_block(const AppliedCurve& curve, Index begin, Index count, double* __restrict out) {
  if (curve.breaks.empty()) {
    std::int32_t codes[kBlockRows];
    curve.column.read_codes(begin, count, std::ssize(curve.table), -1, codes);
    for (Index i = 0; i < count; ++i)
      out[i] += codes[i] < 0 ? curve.missing : curve.table[codes[i]];
    return;
  }
  double x[kBlockRows];
  curve.column.read(begin, count, x);
  const std::size_t order = curve.table.size() / (curve.breaks.size() + 1);
  (order == 2   ? add_polynomials<2>
   : order == 3 ? add_polynomials<3>
                : add_polynomials<0>)(curve, x, count, out);
}

}  // namespace

Curve curve_of(const Moments& moments, const double* c) {
  const Basis& basis = moments.basis();
  const double mean = moments.mean(c);
  Curve curve;
  if (moments.missing_share() > 0) curve.missing = c[0] - mean;
  c += basis.has_missing;
  if (basis.kind == Basis::Kind::steps) {
    for (std::size_t i = 0; i < basis.positions.size(); ++i) curve.table.push_back(c[i] - mean);
  } else if (basis.kind == Basis::Kind::line) {
    curve.breaks = {basis.center};
    curve.table = {-mean, c[0] / basis.scale, -mean, c[0] / basis.scale};
  } else {
    curve.breaks = basis.spline.breaks();
    MatrixXd table = MatrixXd::Zero(basis.band(), curve.breaks.size() + 1);
    table.middleCols(1, table.cols() - 2) = basis.spline.pieces(c);
    table(0, 0) = c[0];
    table(0, table.cols() - 1) = c[basis.spline.size() - 1];
    table.row(0).array() -= mean;
    curve.table.assign(table.data(), table.data() + table.size());
  }
  return curve;
}

void add_curves(std::span<const AppliedCurve> curves, double* out) {
  if (curves.empty()) return;
  for (const AppliedCurve& curve : curves) {
    if (!curve.breaks.empty() && curve.table.size() <= curve.breaks.size()) {
      throw std::invalid_argument("a curve must have a polynomial on each side of every break");
    }
  }
  const Index rows = curves[0].column.size;
  for_each_block(rows, std::ssize(curves), [&](Index j, Index begin, Index count) {
    add_block(curves[j], begin, count, out + curves[j].output * rows + begin);
  });
}

}  // namespace nostra
