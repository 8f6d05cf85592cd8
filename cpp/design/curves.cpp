#include "design/curves.hpp"

#include <atomic>

#include "design/gaps.hpp"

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
    for (std::size_t k = 0; k < curve.special.size(); ++k) {
      if (x[i] == curve.special[k]) value = curve.special_values[k];
    }
    out[i] += std::isnan(x[i]) ? curve.missing : value;
  }
}

// Returns the number of missing values.
Index add_block(const AppliedCurve& curve, Index begin, Index count, double* __restrict out) {
  if (curve.plane.cells() > 0) {
    double places[kBlockRows];
    curve.column.read(begin, count, places);
    for (Index i = 0; i < count; ++i) {
      curve.plane.for_each_corner(
          places[i], [&](Index cell, double share) { out[i] += share * curve.table[cell]; });
    }
    return 0;
  }
  if (curve.breaks.empty()) {
    std::int32_t codes[kBlockRows];
    curve.column.read_codes(begin, count, std::ssize(curve.table), -1, codes);
    for (Index i = 0; i < count; ++i)
      out[i] += codes[i] < 0 ? curve.missing : curve.table[codes[i]];
    return std::count(codes, codes + count, -1);
  }
  double x[kBlockRows];
  curve.column.read(begin, count, x);
  const std::size_t order = curve.table.size() / (curve.breaks.size() + 1);
  (order == 2   ? add_polynomials<2>
   : order == 3 ? add_polynomials<3>
                : add_polynomials<0>)(curve, x, count, out);
  return std::count_if(x, x + count, [](double value) { return std::isnan(value); });
}

}  // namespace

Curve curve_of(const Moments& moments, const double* c) {
  const Basis& basis = moments.basis();
  const double mean = moments.mean(c);
  Curve curve;
  // A value apart that the sample lacks takes the mean, which is 0.
  for (Index k = 0; k < basis.apart(); ++k) {
    const double value = moments.means()[k] > 0 ? c[k] - mean : 0;
    if (k < basis.has_missing) {
      curve.missing = value;
    } else {
      (basis.kind == Basis::Kind::steps ? curve.table : curve.special_values).push_back(value);
    }
  }
  if (basis.kind != Basis::Kind::steps) curve.special = basis.special;
  c += basis.apart();
  VectorXd unrolled;
  if (basis.is_periodic()) {
    unrolled = basis.cycle.transpose() * VectorXd::Map(c, basis.cycle.rows());
    c = unrolled.data();
  }
  if (basis.kind == Basis::Kind::steps) {
    for (std::size_t i = 0; i < basis.positions.size(); ++i) curve.table.push_back(c[i] - mean);
  } else if (basis.kind == Basis::Kind::surface) {
    curve.plane = basis.plane;
    for (Index cell = 0; cell < basis.plane.cells(); ++cell)
      curve.table.push_back(dot(&basis.tables(0, cell), c, basis.size()) - mean);
  } else if (basis.kind == Basis::Kind::line) {
    curve.breaks = {basis.center};
    curve.table = {-mean, c[0] / basis.scale, -mean, c[0] / basis.scale};
  } else {
    curve.breaks = basis.spline.breaks();
    MatrixXd table = MatrixXd::Zero(basis.spline.degree() + 1, curve.breaks.size() + 1);
    table.middleCols(1, table.cols() - 2) = basis.spline.pieces(c);
    table(0, 0) = c[0];
    table(0, table.cols() - 1) = c[basis.spline.size() - 1];
    table.row(0).array() -= mean;
    curve.table.assign(table.data(), table.data() + table.size());
  }
  return curve;
}

Curves curves_of(const Sample& sample, std::vector<Index> terms, const MatrixXd& c,
                 std::span<const Column> training, const double* weights, const VectorXd* sum) {
  Curves curves{std::move(terms), {}};
  for (Index output = 0; output < c.cols(); ++output) {
    std::vector<Curve>& own = curves.by_output.emplace_back();
    for (const Index term : curves.terms) {
      const Moments& moments = sample.moments(term);
      const double* coefficients = &c(sample.layout().offset(term), output);
      own.push_back(curve_of(moments, coefficients));
      if (moments.basis().kind != Basis::Kind::spline) continue;
      if (sum) coefficients = &(*sum)[sample.layout().offset(term)];
      const double spread = std::sqrt(moments.variance(coefficients));
      const Curve& whole = sum ? curve_of(moments, coefficients) : own.back();
      bridge_gaps(own.back(), find_swings(whole, spread, moments.basis(), training[term], weights),
                  moments.basis());
    }
  }
  return curves;
}

void add_between_codes(const Curve& curve, const Column& codes, double* out) {
  for (Index i = 0; i < codes.size; ++i) {
    double code = 0;
    codes.read(i, 1, &code);
    const double below = std::floor(code);
    out[i] += code < 0
                  ? curve.missing
                  : std::lerp(curve.table.at(below), curve.table.at(std::ceil(code)), code - below);
  }
}

MatrixXd sum_curves(const Curves& curves, std::span<const Column> columns) {
  std::vector<AppliedCurve> all;
  MatrixXd sums = MatrixXd::Zero(columns[0].size, curves.by_output.size());
  for (Index output = 0; output < sums.cols(); ++output) {
    for (std::size_t k = 0; k < curves.terms.size(); ++k)
      all.push_back(applied(curves.by_output[output][k], columns[curves.terms[k]], output));
  }
  add_curves(all, sums.data());
  return sums;
}

std::vector<Index> add_curves(std::span<const AppliedCurve> curves, double* out) {
  if (curves.empty()) return {};
  for (const AppliedCurve& curve : curves) {
    if (!curve.breaks.empty() && curve.table.size() <= curve.breaks.size()) {
      throw std::invalid_argument("a curve must have a polynomial on each side of every break");
    }
    if (curve.plane.cells() > std::ssize(curve.table))
      throw std::invalid_argument("a surface must have a value for each cell");
    if (curve.special.size() != curve.special_values.size())
      throw std::invalid_argument("a curve must have a value for each special code");
  }
  const Index rows = curves[0].column.size;
  std::vector<std::atomic<Index>> missing(curves.size());
  for_each_block(rows, std::ssize(curves), [&](Index j, Index begin, Index count) {
    double* own = out + curves[j].output * rows + begin;
    if (const Index found = add_block(curves[j], begin, count, own)) missing[j] += found;
  });
  return {missing.begin(), missing.end()};
}

}  // namespace nostra
