#include "solve/quadratic.hpp"

#include "scaling/normal_equations.hpp"

namespace nostra {
namespace {

using Block = Coordinates::Block;

// Each unknown is tied to its last value by this share of its curvature. Collinear terms then
// share what they have in common, and the optimum, where no step is taken, is the same.
constexpr double kDamping = 1e-10;

// The operations that a solve is charged for, besides those that grow with the problem.
constexpr double kOverhead = 100;

constexpr Index kSmallTerm = 24;  // unknowns, which are quickly factored

// Without a lasso: one active-set problem in all the unknowns.
class DirectQuadratic final : public Quadratic {
 public:
  DirectQuadratic(const Coordinates& coordinates, MatrixXd curvature)
      : Quadratic(coordinates, std::move(curvature), 0),
        problem_(*curvature_, coordinates.noise()) {}

  std::unique_ptr<Quadratic> copy() const override {
    return std::make_unique<DirectQuadratic>(*this);
  }

  bool solve(std::span<const int> directions, double, double& budget) override {
    const double before = problem_.operations();
    const VectorXd target = times(*curvature_, origin_) - gradient_;
    problem_.system().set_target(target.data());
    // A first solve finds its active set soonest from that of the origin.
    if (problem_.passive().empty()) solve_with(directions, true);
    solve_with(directions, false);
    const Index size = solution_.size();
    for (Index i = 0; i < size; ++i) solution_[i] = problem_.solution(i);
    budget -= problem_.operations() - before + size * (kOverhead + size);
    return true;
  }

 private:
  void solve_with(std::span<const int> directions, bool only_at_zero) {
    const int* direction = directions.data();
    for (const Block& block : coordinates_.blocks()) {
      for (Index k = 0, i = block.start; k < block.size(); ++k, ++i)
        problem_.constrain(i, only_at_zero && origin_[i] != 0 ? 0 : block.sign(k, *direction));
      ++direction;
    }
    problem_.admit_free();
    problem_.solve();
  }

  LeastSquares problem_;
};

// One term of a lasso: the u that minimises u'Au / 2 - b'u + lasso * w, where w^2 = u'Vu. It is 0
// unless the pull, the most that b'u / w can be, exceeds the lasso. Otherwise it is the ridge
// solution for A + V lasso / w, so each visit solves for that and improves its guess of w.
class LassoTerm {
 public:
  LassoTerm(const Block& block, const MatrixXd& curvature, const VectorXd& noise)
      : block_(&block),
        own_(curvature.block(block.start, block.start, block.size(), block.size())),
        covariances_(block.covariances()),
        noise_(noise.segment(block.start, block.size())),
        projection_(covariances_, noise_) {}

  // `u` is the term's unknowns, and `slope` the gradient in them. Writes the change.
  void propose(const double* u, const double* slope, int direction, double lasso,
               VectorXd& change) {
    const Index size = block_->size();
    if (size == 1) return void(change.setConstant(1, shrunk(*u, *slope, direction, lasso) - *u));
    const auto current = VectorXd::Map(u, size);
    target_.noalias() = own_.lazyProduct(current) - VectorXd::Map(slope, size);
    change = -current;
    solve(projection_, direction);
    const double pull = std::sqrt(std::max(projection_.gain(), 0.0));
    if (!(pull > lasso * (1 + 1e-9))) return void(weight_ = 0);
    if (weight_ == 0) weight_ = (pull - lasso) * covariances_.trace() / own_.trace();
    // A large term keeps a factor for a slightly larger ridge. The excess then pulls to the current
    // u, which leaves the optimum as it is.
    const double ridge = lasso / weight_, slack = size > kSmallTerm ? 1.05 : 1;
    const bool keeps_factor = ridged_ && factored_ >= ridge && factored_ < slack * slack * ridge;
    if (keeps_factor) {
      target_.noalias() += (factored_ - ridge) * covariances_.lazyProduct(current);
    } else {
      factored_ = slack * ridge;
      ridged_.emplace(own_ + factored_ * covariances_, noise_);
    }
    solve(*ridged_, direction);
    for (Index k = 0; k < size; ++k) target_[k] = ridged_->solution(k);
    change += target_;
    // pull / w - ridge is the term's curvature, were it the same in all directions.
    const double reached = std::sqrt(target_.dot(covariances_.lazyProduct(target_)));
    const double curvature = pull / reached - factored_;
    weight_ = curvature > 0 && !keeps_factor ? (pull - lasso) / curvature : reached;
  }

  double square(const VectorXd& change) const { return change.dot(own_.lazyProduct(change)); }

 private:
  // A term of one unknown, such as a line, has a formula.
  double shrunk(double u, double slope, int direction, double lasso) const {
    const double target = own_(0) * u - slope;
    const double least = lasso * std::sqrt(std::max(covariances_(0), 0.0));
    const bool vanishes = covariances_(0) <= noise_[0] || std::abs(target) <= least * (1 + 1e-9) ||
                          target * block_->sign(0, direction) < 0;
    return vanishes ? 0 : (target - std::copysign(least, target)) / own_(0);
  }

  void solve(LeastSquares& problem, int direction) const {
    for (Index k = 0; k < block_->size(); ++k) problem.constrain(k, block_->sign(k, direction));
    problem.admit_free();
    problem.solve_for(target_.data());
  }

  const Block* block_;
  MatrixXd own_, covariances_;
  VectorXd noise_, target_;
  LeastSquares projection_;
  std::optional<LeastSquares> ridged_;
  double weight_ = 0, factored_ = 0;
};

// With a lasso: sweeps over the constants and the terms.
class LassoQuadratic final : public Quadratic {
 public:
  LassoQuadratic(const Coordinates& coordinates, MatrixXd curvature, double lasso)
      : Quadratic(coordinates, std::move(curvature), lasso),
        constants_(curvature_->topLeftCorner(coordinates.constants(), coordinates.constants()),
                   VectorXd::Zero(coordinates.constants())) {
    constants_.admit_free();
    const VectorXd noise = coordinates.noise();
    for (const Block& block : coordinates.blocks()) terms_.emplace_back(block, *curvature_, noise);
  }

  std::unique_ptr<Quadratic> copy() const override {
    return std::make_unique<LassoQuadratic>(*this);
  }

  bool solve(std::span<const int> directions, double, double& budget) override {
    constexpr Index kMostSweeps = 20000;
    VectorXd slope = gradient_ + times(*curvature_, solution_ - origin_), change;
    const auto move = [&](Index start) {
      solution_.segment(start, change.size()) += change;
      dense().add_columns(curvature_->data() + start * slope.size(), slope.size(), change.data(),
                          change.size(), slope.data(), slope.size());
    };
    double first = 0;
    for (Index sweep = 0; sweep < kMostSweeps; ++sweep) {
      check_interrupt();
      constants_.solve_for(slope.data());
      change.resize(coordinates_.constants());
      for (Index k = 0; k < change.size(); ++k) change[k] = -constants_.solution(k);
      move(0);
      double largest = constants_.gain();
      for (std::size_t b = 0; b < terms_.size(); ++b) {
        const Block& block = coordinates_.blocks()[b];
        if (block.size() == 0) continue;
        terms_[b].propose(&solution_[block.start], &slope[block.start], directions[b], lasso_,
                          change);
        if (change.isZero(0)) continue;
        move(block.start);
        largest = std::max(largest, terms_[b].square(change));
        budget -= block.size() * (kOverhead + slope.size());
      }
      budget -= kOverhead * slope.size();
      // Later Newton steps take up what is left, until the step itself is next to nothing.
      first = std::max(first, largest);
      if (largest <= std::max(1e-8 * first, 1e-22)) return true;
    }
    return false;
  }

 private:
  LeastSquares constants_;
  std::vector<LassoTerm> terms_;
};

}  // namespace

VectorXd times(const MatrixXd& matrix, const VectorXd& vector) {
  VectorXd result = VectorXd::Zero(matrix.rows());
  dense().add_columns(matrix.data(), matrix.rows(), vector.data(), matrix.cols(), result.data(),
                      matrix.rows());
  return result;
}

double sum_of_weights(const Coordinates& coordinates, const VectorXd& unknowns) {
  const VectorXd point = coordinates.point(unknowns);
  double sum = 0;
  for (const Block& block : coordinates.blocks())
    sum += std::sqrt(block.unknowns.moments->variance(&point[block.place]));
  return sum;
}

Quadratic::Quadratic(const Coordinates& coordinates, MatrixXd curvature, double lasso)
    : coordinates_(coordinates), lasso_(lasso) {
  curvature.diagonal() *= 1 + kDamping;
  curvature_ = std::make_shared<MatrixXd>(std::move(curvature));
}

void Quadratic::aim(const VectorXd& origin, const VectorXd& gradient) {
  solution_ = origin_ = origin;
  gradient_ = gradient;
}

double Quadratic::loss() const {
  const VectorXd step = solution_ - origin_;
  const double smooth = step.dot(gradient_ + times(*curvature_, step) / 2);
  if (lasso_ == 0) return smooth;
  return smooth +
         lasso_ * (sum_of_weights(coordinates_, solution_) - sum_of_weights(coordinates_, origin_));
}

std::unique_ptr<Quadratic> make_quadratic(const Coordinates& coordinates, MatrixXd curvature,
                                          double lasso) {
  if (lasso > 0) return std::make_unique<LassoQuadratic>(coordinates, std::move(curvature), lasso);
  return std::make_unique<DirectQuadratic>(coordinates, std::move(curvature));
}

}  // namespace nostra
