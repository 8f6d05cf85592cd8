#include "scaling/normal_equations.hpp"

#include <algorithm>

namespace nostra {

NormalEquations::NormalEquations(MatrixXd gram, const VectorXd& floor)
    : target_(VectorXd::Zero(floor.size())), workspace_(floor.size()) {
  VectorXd scale(floor.size());
  for (Index i = 0; i < scale.size(); ++i) {
    scale[i] = gram(i, i) > floor[i] ? 1 / std::sqrt(gram(i, i)) : 0;
  }
  for (Index i = 0; i < scale.size(); ++i) gram.col(i).array() *= scale.array() * scale[i];
  scaled_ = std::make_shared<Scaled>(Scaled{std::move(gram), std::move(scale)});
}

bool NormalEquations::append(Index i, const std::vector<Index>& passive, double least) {
  if (scale()[i] == 0) return false;
  const Index size = std::ssize(passive);
  for (Index k = 0; k < size; ++k) workspace_[k] = gram()(passive[k], i);
  factor_.solve_transposed(workspace_.data());
  const double unexplained = gram()(i, i) - dot(workspace_.data(), workspace_.data(), size);
  if (!(unexplained > std::max(least, kRankTolerance))) return false;
  factor_.append(workspace_.data(), std::sqrt(unexplained));
  return true;
}

void NormalEquations::solve(const std::vector<Index>& passive, double* z) const {
  for (Index k = 0; k < std::ssize(passive); ++k) z[k] = target_[passive[k]];
  factor_.solve_transposed(z);
  factor_.solve(z);
}

double NormalEquations::descent(const std::vector<Index>& passive, const VectorXd& x,
                                VectorXd& out) const {
  double magnitude = 0;
  for (Index i = 0; i < out.size(); ++i) {
    out[i] = target_[i];
    magnitude = std::max(magnitude, std::abs(target_[i]));
  }
  for (const Index i : passive) {
    add_scaled(-x[i], &gram()(0, i), out.data(), out.size());
    magnitude += std::abs(x[i]);
  }
  return 1e-13 * magnitude;
}

MatrixXd LeastSquares::null_space(std::span<const Index> unknowns) const {
  const MatrixXd& gram = system().gram();
  const Index size = std::ssize(unknowns);
  LeastSquares subset(gram(unknowns, unknowns), VectorXd::Zero(size));
  subset.admit_free();
  MatrixXd vectors = MatrixXd::Zero(gram.rows(), size - std::ssize(subset.passive()));
  VectorXd explained(size);
  for (Index k = 0, found = 0; k < size; ++k) {
    if (subset.is_passive(k)) continue;
    // A dependent column, less its regression on the independent ones, is 0.
    check_interrupt();
    subset.system().set_target(&subset.system().gram()(0, k));
    subset.system().solve(subset.passive(), explained.data());
    for (Index i = 0; i < std::ssize(subset.passive()); ++i) {
      vectors(unknowns[subset.passive()[i]], found) = -explained[i];
    }
    vectors(unknowns[k], found++) = 1;
  }
  return vectors;
}

VectorXd LeastSquares::shared_solution(std::span<const Index> free,
                                       std::span<const Index> starts) const {
  VectorXd shared = x();
  const auto is_dependent = [&](Index i) { return !is_passive(i) && system().scale()[i] > 0; };
  if (std::any_of(free.begin(), free.end(), is_dependent)) {
    // Minimise (x + N t)' M (x + N t), where N is the null space and M the blocks' own products.
    const MatrixXd null = null_space(free);
    const Index rows = null.rows(), count = null.cols();
    MatrixXd own = MatrixXd::Zero(rows, count), metric(count, count);
    VectorXd target(count);
    for (Index k = 0; k < count; ++k) {
      check_interrupt();
      for (std::size_t block = 0; block + 1 < starts.size(); ++block) {
        const Index start = starts[block], length = starts[block + 1] - start;
        for (Index i = start; i < start + length; ++i) {
          own(i, k) = dot(&system().gram()(start, i), &null(start, k), length);
        }
      }
      for (Index l = 0; l <= k; ++l)
        metric(k, l) = metric(l, k) = dot(&own(0, k), &null(0, l), rows);
      target[k] = -dot(&own(0, k), x().data(), rows);
    }
    LeastSquares shift(std::move(metric), 1e-9 * null.colwise().squaredNorm());
    shift.admit_free();
    shift.solve_for(target.data());
    for (Index k = 0; k < count; ++k) shared += shift.solution(k) * null.col(k);
  }
  return shared.cwiseProduct(system().scale());
}

}  // namespace nostra
