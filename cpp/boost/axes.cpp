#include "boost/axes.hpp"

#include "boost/tuning.hpp"

namespace nostra {
namespace {

// Each ordered function's share of the rows that have a place in the order.
VectorXd shares_of(const Moments& moments) {
  return moments.means().tail(moments.size() - moments.basis().apart()) /
         (1 - moments.apart_share());
}

// The share of those rows below the middle of each function.
VectorXd ranks_of(const Moments& moments) {
  VectorXd ranks = shares_of(moments);
  double below = 0;
  for (double& rank : ranks) rank = (below += rank) - rank / 2;
  return ranks;
}

}  // namespace

VectorXd clipped_values(const Moments& moments, double rows, double reach) {
  const VectorXd ranks = ranks_of(moments);
  const VectorXd values = moments.original().tail(ranks.size());
  if (std::isinf(reach)) return values;
  const double edge = std::min(tuning::kEdgeRows / rows / (1 - moments.apart_share()),
                               tuning::kEdgeShare * (1 - shares_of(moments).maxCoeff()));
  Index low = 0, high = ranks.size() - 1;
  while (low < high && ranks[low] < edge) ++low;
  while (low < high && ranks[high] > 1 - edge) --high;
  const double margin = reach * (values[high] - values[low]);
  return values.cwiseMax(values[low] - margin).cwiseMin(values[high] + margin);
}

VectorXd smoothing_axis(const Moments& moments, double rows) {
  const VectorXd values = clipped_values(moments, rows);
  const double range = std::max(values.maxCoeff() - values.minCoeff(), 1e-9);
  return tuning::kRankBlend * ranks_of(moments) +
         tuning::kKnotBlend * VectorXd::LinSpaced(values.size(), 0, 1) +
         tuning::kValueBlend / range * values;
}

VectorXd bending_axis(const Moments& moments) {
  const VectorXd ranks = ranks_of(moments), values = moments.original().tail(ranks.size());
  const auto quantile = [&](double share) {
    return values[std::min<Index>((ranks.array() < share).count(), ranks.size() - 1)];
  };
  const double scale = std::max(quantile(0.75) - quantile(0.25), tuning::kLeastBendScale);
  const VectorXd drawn_in = ((values.array() - quantile(0.5)) / scale).asinh();
  return drawn_in / std::max(drawn_in.maxCoeff() - drawn_in.minCoeff(), 1e-9) +
         tuning::kBendKnotBlend * VectorXd::LinSpaced(values.size(), 0, 1);
}

}  // namespace nostra
