#include "boost/joint_ridge.hpp"

#include "boost/tuning.hpp"
#include "solve/description.hpp"
#include "support/interrupt.hpp"

namespace nostra {
namespace {

// The iteration ends when this share of the right-hand side is left unsolved.
constexpr double kUnsolved = 1e-8;

// The ridge under which category means are the best predictions of effects drawn from one normal
// distribution, from a one-way analysis of variance. It is infinite if there is nothing to judge
// by. `products` are the categories' covariances with a target of the given variance.
double ridge_of_categories(const VectorXd& shares, const VectorXd& products, double variance,
                           double rows) {
  const double count = (shares.array() > 0).count();
  if (count < 2 || rows < count + 1 || !(shares.squaredNorm() < 1)) return INFINITY;
  const double between = products.cwiseAbs2().cwiseQuotient(shares.cwiseMax(1e-300)).sum();
  const double noise = std::max(variance - between, kRankTolerance) / (rows - count);
  const double excess = std::max(between - (count - 1) * noise,
                                 tuning::kLeastSpreadErrors * noise * std::sqrt(2 * (count - 1)));
  return noise * (1 - shares.squaredNorm()) / excess;
}

}  // namespace

VectorXd JointRidge::Block::expand(const VectorXd& unknowns) const {
  const auto own = unknowns.segment(start, size());
  return lines.size() ? VectorXd(lines * own) : scales.cwiseProduct(own);
}

JointRidge::JointRidge(const Sample& sample, const std::vector<Variable>& variables,
                       Variable response, double reach)
    : sample_(sample) {
  bool has_categories = false;
  for (const Variable& variable : variables) {
    const Moments& own = sample.moments(variable.term);
    Block block{variable, unknowns_, {}, {}};
    if (own.basis().ordered) {
      block.lines = straight_functions(own, variable.shape, sample.total_weight(), reach);
    } else {
      block.scales = VectorXd::Zero(own.size());
      has_categories = true;
    }
    unknowns_ += block.size();
    if (block.size() > 0) blocks_.push_back(std::move(block));
  }
  // Coarse variables come first, so that a region gets its effect before the towns within it do.
  std::ranges::stable_sort(blocks_, {}, &Block::size);
  const std::unique_ptr<Residual> residual = sample.residual();
  response_ = Backfitter(sample, *residual, {}, response).coefficients();
  if (has_categories) estimate_ridges(*sum_of_terms(sample, -response_));
  tridiagonalise(products(*residual));
}

// One penalty cannot suit both a strong line and thousands of weak categories. So each unordered
// variable gets a ridge of its own, estimated from its partial residual in a few sweeps.
void JointRidge::estimate_ridges(Residual& residual) {
  const double rows = sample_.total_weight();
  std::vector<VectorXd> fits;
  for (const Block& block : blocks_)
    fits.push_back(VectorXd::Zero(sample_.layout().size(block.variable.term)));
  for (Index sweep = 0; sweep < tuning::kSpreadSweeps; ++sweep) {
    for (std::size_t b = 0; b < blocks_.size(); ++b) {
      check_interrupt();
      Block& block = blocks_[b];
      const Moments& own = sample_.moments(block.variable.term);
      VectorXd products(own.size()), fit;
      residual.products(block.variable.term, products.data());
      const double variance =
          residual.variance() + 2 * fits[b].dot(products) + own.variance(fits[b].data());
      own.add_covariances(fits[b].data(), products.data());
      if (block.lines.size()) {
        // Slopes shrink by their noise, or many lines would leave no residual to judge by.
        const Eigen::ArrayXd slopes = block.lines.transpose() * products;
        const auto kept = (1 - variance / rows / slopes.square().max(1e-300)).max(0.0);
        fit = block.lines * (slopes * kept).matrix();
      } else {
        const double ridge = ridge_of_categories(own.means(), products, variance, rows);
        const auto shares = own.means().array();
        const Eigen::ArrayXd inverses = (shares > 0).select((shares + ridge).inverse(), 0.0);
        block.scales = (inverses / std::pow(own.size(), tuning::kFinenessPower)).sqrt();
        block.ridge = std::isinf(ridge) ? 0 : ridge;
        fit = inverses * products.array();
      }
      fits[b] -= fit;
      if (!fits[b].isZero(0)) residual.add(block.variable.term, fits[b].data());
      fits[b] = fit;
    }
  }
}

// The covariance of each unknown's function with the residual.
VectorXd JointRidge::products(const Residual& residual) const {
  VectorXd result(unknowns_), own;
  for (const Block& block : blocks_) {
    own.resize(sample_.layout().size(block.variable.term));
    residual.products(block.variable.term, own.data());
    auto out = result.segment(block.start, block.size());
    if (block.lines.size()) {
      out.noalias() = block.lines.transpose() * own;
    } else {
      out = block.scales.cwiseProduct(own);
    }
  }
  return result;
}

// The matrix of the normal equations, with the categories' own ridges, times a vector.
VectorXd JointRidge::multiply(const VectorXd& unknowns) const {
  const std::unique_ptr<Residual> sum = sample_.residual();
  for (const Block& block : blocks_) {
    check_interrupt();
    if (const VectorXd c = block.expand(unknowns); !c.isZero(0))
      sum->add(block.variable.term, c.data());
  }
  VectorXd result = products(*sum);
  for (const Block& block : blocks_) {
    if (block.ridge > 0) {
      result.segment(block.start, block.size()) +=
          block.ridge * block.scales.cwiseProduct(block.expand(unknowns));
    }
  }
  return result;
}

// Lanczos's iteration. A penalty adds to the diagonal and leaves the directions as they are, so one
// run serves every penalty.
void JointRidge::tridiagonalise(VectorXd next) {
  double unsolved = 1, pivot = INFINITY;  // under the smallest penalty, which converges last
  for (Index k = 0; k < std::min(unknowns_, tuning::kMostJointSteps); ++k) {
    const double length = next.norm();
    if (k > 0) unsolved *= length / pivot;
    if (!(length > kRankTolerance && unsolved > kUnsolved)) return;
    lengths_.push_back(length);
    next = multiply(directions_.emplace_back(next / length));
    diagonal_.push_back(next.dot(directions_.back()));
    pivot = diagonal_.back() + tuning::kSmallestPenalty - length * length / pivot;
    // In theory the last two directions would do, but rounding brings the others back.
    for (int pass = 0; pass < 2; ++pass) {
      for (const VectorXd& earlier : directions_)
        add_scaled(-dot(earlier.data(), next.data(), unknowns_), earlier.data(), next.data(),
                   unknowns_);
    }
  }
}

// The weight of each direction, by elimination from the last equation up.
VectorXd JointRidge::solve(double penalty) const {
  const Index steps = std::ssize(diagonal_);
  VectorXd ratios(steps);  // of each weight to the one before it
  for (Index k = steps - 1; k >= 0; --k) {
    const double below = k + 1 < steps ? lengths_[k + 1] * ratios[k + 1] : 0;
    ratios[k] = -lengths_[k] / std::max(diagonal_[k] + penalty + below, penalty);
  }
  double weight = -1;
  for (double& ratio : ratios) ratio = weight *= ratio;
  return ratios;
}

double JointRidge::gain(double penalty) const {
  return lengths_.empty() ? 0 : lengths_[0] * solve(penalty)[0];
}

VectorXd JointRidge::coefficients(double penalty) const {
  const VectorXd weights = solve(penalty);
  VectorXd unknowns = VectorXd::Zero(unknowns_), result = response_;
  for (Index k = 0; k < weights.size(); ++k)
    add_scaled(weights[k], directions_[k].data(), unknowns.data(), unknowns_);
  for (const Block& block : blocks_) {
    const auto [term, shape, direction] = block.variable;
    const Moments& own = sample_.moments(term);
    // The variable's own line, if it varies, is the last of its functions.
    double& slope = unknowns[block.start + block.size() - 1];
    if (std::abs(direction) == 1 && !own.line().isZero(0) && slope * direction < 0) slope = 0;
    double* c = &result[sample_.layout().offset(term)];
    VectorXd::Map(c, own.size()) = block.expand(unknowns);
    own.center(c);
  }
  return result;
}

bool has_far_values(const Sample& sample, const Variable& variable) {
  const Moments& own = sample.moments(variable.term);
  if (!own.basis().ordered) return false;
  const auto functions = [&](double reach) {
    return straight_functions(own, variable.shape, sample.total_weight(), reach);
  };
  const MatrixXd all = functions(INFINITY), near = functions(tuning::kFarReach);
  return all.cols() != near.cols() || all != near;
}

}  // namespace nostra
