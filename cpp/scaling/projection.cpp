#include "scaling/projection.hpp"

#include <numeric>
#include <optional>

#include "scaling/isotonic.hpp"
#include "scaling/normal_equations.hpp"

namespace nostra {
namespace {

// The line is uncorrelated with the indicators of values apart, so it is fitted alone. Each
// indicator then gets the target's mean in its rows, less that in the ordinary rows.
class LineProjection final : public Projection {
 public:
  explicit LineProjection(const Moments& moments) : moments_(moments) {}

  int project(const double* products, int direction, double* c) override {
    const VectorXd& line = moments_.line();
    double slope = dot(line.data(), products, line.size());
    if (direction != kEitherDirection && slope * direction < 0) slope = 0;
    for (Index i = 0; i < line.size(); ++i) c[i] = slope * line[i];
    if (const double share = moments_.apart_share(); share > 0) {
      const Index apart = moments_.basis().apart();
      const double sum = std::accumulate(products, products + apart, 0.0);
      const double ordinary_mean = 1 - share > kRankTolerance ? -sum / (1 - share) : 0;
      for (Index k = 0; k < apart; ++k) {
        if (moments_.means()[k] > 0) c[k] += products[k] / moments_.means()[k] - ordinary_mean;
      }
      moments_.center(c);
    }
    return slope < 0 ? -1 : 1;
  }

 private:
  const Moments& moments_;
};

// Values apart share no row with ordinary ones, which have a free constant. So each value apart
// gets the target's mean in its rows, and the ordinary values are a problem of their own.
class PresentProjection : public Projection {
 public:
  explicit PresentProjection(const Moments& moments)
      : moments_(moments), offset_(moments.basis().apart()), size_(moments.size() - offset_) {}

  int project(const double* products, int direction, double* c) final {
    for (Index k = 0; k < offset_; ++k)
      c[k] = moments_.means()[k] > 0 ? products[k] / moments_.means()[k] : 0;
    if (direction != kUnconstrained) return monotone(products + offset_, direction, c + offset_);
    unconstrained(products + offset_, c + offset_);
    return kUnconstrained;
  }

 protected:
  virtual void unconstrained(const double* products, double* c) = 0;
  virtual int monotone(const double* products, int direction, double* c) = 0;

  const Moments& moments_;
  const Index offset_, size_;
};

class StepProjection final : public PresentProjection {
 public:
  using PresentProjection::PresentProjection;

 private:
  const double* shares() const { return moments_.means().data() + offset_; }

  void unconstrained(const double* sums, double* c) override {
    for (Index i = 0; i < size_; ++i) c[i] = shares()[i] > 0 ? sums[i] / shares()[i] : 0;
  }

  int monotone(const double* sums, int direction, double* c) override {
    const bool either = direction == kEitherDirection;
    if (!either) last_direction_ = direction;
    const double gain = isotonic_.pool(sums, shares(), size_, last_direction_);
    isotonic_.write(c);
    if (either && isotonic_.pool(sums, shares(), size_, -last_direction_) > gain) {
      isotonic_.write(c);
      last_direction_ = -last_direction_;
    }
    return last_direction_;
  }

  IsotonicRegression isotonic_;
  int last_direction_ = 1;
};

class SplineProjection final : public PresentProjection {
 public:
  explicit SplineProjection(const Moments& moments) : PresentProjection(moments), tails_(size_) {}

 private:
  void unconstrained(const double* products, double* c) override {
    if (!free_) {
      free_.emplace(moments_.present_products(), VectorXd::Constant(size_, kNoiseSquare));
      free_->admit_free();
    }
    free_->solve_for(products);
    for (Index i = 0; i < size_; ++i) c[i] = free_->solution(i);
  }

  // The unknowns are the constant, and the rises between coefficients: those of I-splines (13).
  int monotone(const double* products, int direction, double* c) override {
    if (!rising_) prepare_monotone();
    double tail = 0;
    for (Index i = size_ - 1; i >= 0; --i) tails_[i] = tail += products[i];
    if (direction != -1) rising_->solve_for(tails_.data());
    if (direction != 1) falling_->solve_for(tails_.data());
    if (direction == kEitherDirection) direction = falling_->gain() > rising_->gain() ? -1 : 1;
    const LeastSquares& best = direction == 1 ? *rising_ : *falling_;
    double level = 0;
    for (Index i = 0; i < size_; ++i) c[i] = level += best.solution(i);
    return direction;
  }

  void prepare_monotone() {
    MatrixXd gram = moments_.present_products();
    for (Index i = size_ - 2; i >= 0; --i) gram.col(i) += gram.col(i + 1);
    for (Index i = size_ - 2; i >= 0; --i) gram.row(i) += gram.row(i + 1);
    rising_.emplace(std::move(gram), VectorXd::Constant(size_, kNoiseSquare));
    falling_ = rising_;
    for (Index i = 1; i < size_; ++i) rising_->constrain(i, 1), falling_->constrain(i, -1);
    rising_->admit_free();
    falling_->admit_free();
  }

  std::optional<LeastSquares> free_, rising_, falling_;
  VectorXd tails_;
};

}  // namespace

std::unique_ptr<Projection> make_projection(const Moments& moments, Shape shape) {
  const Basis::Kind kind = moments.basis().kind;
  if (shape == Shape::linear || kind == Basis::Kind::line) {
    return std::make_unique<LineProjection>(moments);
  }
  if (kind == Basis::Kind::steps) return std::make_unique<StepProjection>(moments);
  return std::make_unique<SplineProjection>(moments);
}

}  // namespace nostra
