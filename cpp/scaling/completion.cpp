#include "scaling/completion.hpp"

#include <numeric>

#include "scaling/nnls.hpp"
#include "scaling/normal_equations.hpp"

namespace nostra {
namespace {

LeastSquares factored_spline(const Moments& moments) {
  MatrixXd products = moments.present_products();
  const VectorXd floor = VectorXd::Constant(products.rows(), kNoiseSquare);
  LeastSquares factored(std::move(products), floor);
  factored.admit_free();
  return factored;
}

void interpolate_absent(const Basis& basis, const double* shares, double* c) {
  const Index size = std::ssize(basis.positions);
  Index previous = -1;
  for (Index next = 0; next <= size; ++next) {
    if (next < size && shares[next] == 0) continue;
    for (Index i = previous + 1; i < next; ++i) {
      if (!basis.ordered || (previous < 0 && next == size)) {
        c[i] = 0;
      } else if (previous < 0 || next == size) {
        c[i] = c[previous < 0 ? next : previous];
      } else {
        const double from = basis.positions[previous], to = basis.positions[next];
        c[i] = std::lerp(c[previous], c[next], (basis.positions[i] - from) / (to - from));
      }
    }
    previous = next;
  }
}

// The shortest t with G t >= h, by Lawson and Hanson's reduction to NNLS.
VectorXd least_distance(const MatrixXd& g, const VectorXd& h) {
  MatrixXd stacked(g.cols() + 1, g.rows());
  stacked << g.transpose(), h.transpose();
  const VectorXd last = VectorXd::Unit(stacked.rows(), g.cols());
  const VectorXd residual = stacked * nnls(stacked, last) - last;
  return residual.head(g.cols()) / -residual[g.cols()];
}

void smooth_spline(const Moments& moments, bool monotone, Eigen::Map<VectorXd> c) {
  const LeastSquares factored = factored_spline(moments);
  const Index size = c.size(), rank = std::ssize(factored.passive());
  if (rank == 0) c.setZero();
  if (rank == 0 || rank == size) return;

  std::vector<Index> all(size);
  std::iota(all.begin(), all.end(), 0);
  const auto& scale = factored.system().scale().array();
  MatrixXd null = (scale > 0).select(scale, 1).matrix().asDiagonal() * factored.null_space(all);
  // Make the null vectors' differences orthonormal: a step t then adds |t|^2 to the roughness.
  const auto differences = [&](const auto& v) {
    return v.bottomRows(size - 1) - v.topRows(size - 1);
  };
  for (Index k = 0; k < null.cols(); ++k) {
    check_interrupt();
    for (Index l = 0; l < k; ++l) {
      null.col(k) -= differences(null.col(l)).dot(differences(null.col(k))) * null.col(l);
    }
    null.col(k) /= differences(null.col(k)).norm();
  }
  const MatrixXd rises = differences(null);
  const double direction = c[size - 1] < c[0] ? -1 : 1;
  VectorXd smooth = c - null * (rises.transpose() * differences(c));
  if (monotone) {
    const double height = std::abs(c[size - 1] - c[0]);
    if (height == 0) return;
    const VectorXd shortfall = -direction / height * differences(smooth);
    smooth += direction * height * null * least_distance(rises, shortfall.array() - 1e-13);
    if (!((direction * differences(smooth)).minCoeff() > -1e-9 * height)) return;
    for (Index i = 1; i < size; ++i) {
      if (direction * (smooth[i] - smooth[i - 1]) < 1e-12 * height) smooth[i] = smooth[i - 1];
    }
  }
  c = smooth;
}

}  // namespace

void complete(const Moments& moments, Shape shape, double* c) {
  const Basis& basis = moments.basis();
  const Index offset = basis.apart();
  moments.center(c);
  if (basis.kind == Basis::Kind::steps) {
    interpolate_absent(basis, moments.means().data() + offset, c + offset);
  } else if (basis.kind == Basis::Kind::spline && shape != Shape::linear) {
    smooth_spline(moments, shape == Shape::monotone, {c + offset, moments.size() - offset});
  }
  for (Index k = 0; k < offset; ++k) {
    if (moments.means()[k] == 0) c[k] = moments.mean(c);
  }
}

Index degrees_of_freedom(const Moments& moments, Shape shape, const double* c) {
  const Basis& basis = moments.basis();
  const Index offset = basis.apart();
  const bool is_steps = basis.kind == Basis::Kind::steps;
  Index rank = 1 - moments.apart_share() > kRankTolerance;
  if (shape == Shape::linear || basis.kind == Basis::Kind::line) {
    rank += !moments.line().isZero(0);
  } else {
    rank = is_steps ? (moments.means().tail(moments.size() - offset).array() > 0).count()
                    : std::ssize(factored_spline(moments).passive());
  }
  if (shape == Shape::monotone && c && rank > 0) {
    const double tie = 1e-9 * std::abs(c[moments.size() - 1] - c[offset]);
    Index distinct = 0;
    for (Index i = offset, previous = -1; i < moments.size(); ++i) {
      if (is_steps && moments.means()[i] == 0) continue;
      distinct += previous < 0 || std::abs(c[i] - c[previous]) > tie;
      previous = i;
    }
    rank = std::min(rank, distinct);
  }
  return rank + (moments.means().head(offset).array() > 0).count() - 1;
}

}  // namespace nostra
