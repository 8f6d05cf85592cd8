#include "solve/prior.hpp"

#include "solve/coordinates.hpp"

namespace nostra {

std::vector<PriorPart> prior_parts(const Unknowns& unknowns) {
  using enum PriorPart::Kind;
  const Moments& own = *unknowns.moments;
  const Basis& basis = own.basis();
  const Index count = unknowns.count, apart = basis.apart(), ordinary = own.size() - apart;
  std::vector<PriorPart> parts;
  if (count == 0) return parts;
  const bool is_nominal = basis.kind == Basis::Kind::steps && !basis.ordered;
  if ((is_nominal || basis.kind == Basis::Kind::surface) && unknowns.shape == Shape::free) {
    // The unknowns are differences from a reference category.
    const MatrixXd centring = MatrixXd::Identity(count, count).array() - 1.0 / own.size();
    return {{categories, count, centring}};
  }
  const auto add = [&](PriorPart::Kind kind, Index rank, const MatrixXd& contrasts) {
    if (rank > 0) parts.push_back({kind, rank, contrasts.transpose() * contrasts});
  };
  const MatrixXd all = expansion(unknowns), curve = all.bottomRows(ordinary);
  const double share = std::max(1 - own.apart_share(), kRankTolerance);
  const Eigen::RowVectorXd mean = own.means().tail(ordinary).transpose() * curve / share;
  add(categories, std::min(apart, count), all.topRows(apart).rowwise() - mean);

  // A slope is per standard deviation, or per quarter of the range if that is more: a few far
  // values, or a rare flag, do not get a wide prior for making the deviation small.
  const VectorXd line = own.line().tail(ordinary);
  const double range =
      basis.spans_constant() && ordinary > 0 ? line.maxCoeff() - line.minCoeff() : line.norm();
  const double unit = std::max(1.0, range / 4);
  if (unknowns.shape == Shape::linear) {
    add(slope, 1, unit * Eigen::RowVectorXd::Unit(count, apart));
    return parts;
  }
  // The differences are scaled so that the variance is that of their sum, however many they are.
  const Index gaps = ordinary - 1;
  if (gaps < 1) return parts;
  MatrixXd differences = curve.bottomRows(gaps) - curve.topRows(gaps);
  const VectorXd rises = line.tail(gaps) - line.head(gaps);
  Index rank = gaps;
  if (basis.is_periodic()) {
    differences.conservativeResize(ordinary, Eigen::NoChange);
    differences.row(gaps) = curve.row(0) - curve.row(gaps);
  } else if (!rises.isZero(0)) {
    const Eigen::RowVectorXd along = rises.transpose() * differences / rises.squaredNorm();
    add(slope, 1, unit * along);
    differences -= rises * along;
    --rank;
  }
  add(bends, rank, std::sqrt(gaps) * differences);
  return parts;
}

}  // namespace nostra
