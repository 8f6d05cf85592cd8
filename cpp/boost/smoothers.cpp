#include "boost/smoothers.hpp"

#include "boost/axes.hpp"
#include "boost/tuning.hpp"

namespace nostra {
namespace {

// The best multiple of one fixed function, which has variance 1.
class Multiple final : public Smoother {
 public:
  explicit Multiple(VectorXd standardised) : function_(std::move(standardised)) {}

  void fit(const double* products, double* c) override {
    const double slope = dot(function_.data(), products, function_.size());
    for (Index i = 0; i < function_.size(); ++i) c[i] = slope * function_[i];
  }

 private:
  VectorXd function_;
};

// Ridge regression on the indicators of categories: a mean for each, pulled towards 0 the more, the
// rarer the category is. The ridge is the one that leaves `df` parameters.
class Shrinkage final : public Smoother {
 public:
  Shrinkage(const Moments& moments, double df) {
    const auto shares = moments.means().array();
    const auto df_at = [&](double ridge) {
      return ((1 - shares) * shares / (shares + ridge)).sum();
    };
    df = std::min(df, tuning::kMostCategoryShare * df_at(1e-12));
    double ridge = 1e-4;  // found by bisection of its logarithm
    for (double factor = 100; factor > 1.001; factor = std::sqrt(factor))
      ridge *= df_at(ridge) > df ? factor : 1 / factor;
    inverses_ = (shares + ridge).inverse();
    const auto kept = shares * inverses_.array();
    df_ = ((1 - shares) * kept * (2 - kept)).sum();  // what the fit gains from pure noise
  }

  void fit(const double* products, double* c) override {
    for (Index i = 0; i < inverses_.size(); ++i) c[i] = products[i] * inverses_[i];
  }

 private:
  VectorXd inverses_;
};

// Fits the rows that have a place in the order, around their own mean. The leading indicators, such
// as that of missing values, stay at 0.
class PresentSmoother : public Smoother {
 public:
  explicit PresentSmoother(const Moments& moments)
      : moments_(moments),
        offset_(moments.basis().apart()),
        size_(moments.size() - offset_),
        share_(1 - moments.apart_share()) {}

  void fit(const double* products, double* c) final {
    // The residual has mean 0, so these rows balance those of the indicators.
    const double mean = -VectorXd::Map(products, offset_).sum() / share_;
    std::fill_n(c, offset_, 0.0);
    for (Index i = offset_; i < moments_.size(); ++i)
      c[i] = products[i] - mean * moments_.means()[i];
    smooth(c + offset_);
  }

 protected:
  // Replaces the products of the ordered functions by their coefficients.
  virtual void smooth(double* values) = 0;

  const Moments& moments_;
  const Index offset_, size_;
  const double share_;
};

// Two levels, split where that gains most.
class BestStep final : public PresentSmoother {
 public:
  BestStep(const Moments& moments, double rows)
      : PresentSmoother(moments), above_(size_), precisions_(VectorXd::Zero(size_)) {
    // Step k is the sum of the functions from k on.
    double mean = 0, square = 0, candidates = 0;
    for (Index k = size_ - 1; k > 0; --k) {
      const auto band = moments.band().col(offset_ + k);
      above_[k] = (mean += moments.means()[offset_ + k]) / share_;
      square += 2 * band.sum() - band[0];
      if (std::min(mean, share_ - mean) < tuning::kLeastRowsBesideStep / rows) continue;
      precisions_[k] = 1 / (square - mean * above_[k]);
      ++candidates;
    }
    df_ = 1 + tuning::kStepSearchCost * std::log(std::max(candidates, 1.0));
  }

 private:
  void smooth(double* values) override {
    double tail = 0, best_gain = 0, best_height = 0;
    Index first = 0, last = 0;
    for (Index k = size_ - 1; k > 0; --k) {
      tail += values[k];
      const double gain = tail * tail * precisions_[k];
      if (gain > best_gain * (1 + 1e-9))
        best_gain = gain, best_height = tail * precisions_[k], first = last = k;
    }
    // Across categories that the sample lacks, the step is a ramp.
    while (first > 1 && moments_.means()[offset_ + first - 1] == 0) --first;
    const double low = last > 0 ? -best_height * above_[last] : 0;
    std::fill(values, values + first, low);
    for (Index k = first; k < last; ++k)
      values[k] = low + best_height * (k - first + 1) / (last - first + 1);
    std::fill(values + last, values + size_, low + best_height);
  }

  VectorXd above_, precisions_;  // per step: the share of present values above, and 1 / variance
};

// Least squares with a penalty on the first or second derivative along an axis from 0 to 1.
class Penalised final : public PresentSmoother {
 public:
  Penalised(const Moments& moments, const VectorXd& axis, int order, double df)
      : PresentSmoother(moments),
        width_(std::max<Index>(moments.band().rows(), order + 1)),
        factor_(MatrixXd::Zero(width_, size_ + width_)) {
    factor_.topLeftCorner(moments.band().rows(), size_) = moments.band().rightCols(size_);
    // For evenly spread values, these penalties leave about df parameters.
    const double strength =
        share_ * (order == 1 ? std::pow(2 * df + 1, -2) : std::pow(2.83 * df, -4));
    for (Index i = 0; i + order < size_; ++i) {
      const double left = 1 / (axis[i + 1] - axis[i]),
                   right = order == 1 ? 0 : 1 / (axis[i + 2] - axis[i + 1]);
      const double difference[] = {left, -left - right, right};
      const double weight = strength * (order == 1 ? 1 / left : 2 / (axis[i + 2] - axis[i]));
      for (int k = 0; k <= order; ++k) {
        for (int l = k; l <= order; ++l)
          factor_(l - k, i + k) += weight * difference[k] * difference[l];
      }
    }
    // Factor the banded matrix as LDL' in place: row 0 becomes 1 / D, and the others the band of L.
    for (Index i = 0; i < size_; ++i) {
      const double inverse = factor_(0, i) = 1 / std::max(factor_(0, i), 1e-14);
      for (Index k = 1; k < width_; ++k) {
        for (Index l = k; l < width_; ++l)
          factor_(l - k, i + k) -= factor_(k, i) * factor_(l, i) * inverse;
      }
      factor_.col(i).tail(width_ - 1) *= inverse;
    }
    df_ = std::max(trace() - 1, 0.1);
  }

 private:
  // The trace of the smoothing matrix. It needs only the band of the inverse, which Takahashi's
  // recurrence gives.
  double trace() const {
    MatrixXd inverse = MatrixXd::Zero(width_, size_ + width_);
    double sum = 0;
    for (Index i = size_ - 1; i >= 0; --i) {
      for (Index d = width_ - 1; d >= 0; --d) {
        double entry = d == 0 ? factor_(0, i) : 0;
        for (Index k = 1; k < width_; ++k)
          entry -= factor_(k, i) * inverse(std::abs(k - d), i + std::min(k, d));
        inverse(d, i) = entry;
        if (d < moments_.band().rows())
          sum += (d == 0 ? 1 : 2) * entry * moments_.band()(d, offset_ + i);
      }
    }
    return sum;
  }

  void smooth(double* values) override {
    if (width_ == 2) return solve<2>(values);
    if (width_ == 3) return solve<3>(values);
    solve<0>(values);
  }

  // Forward and back substitution. A Width of 0 means that it is known only at run time.
  template <Index Width>
  void solve(double* values) const {
    const Index width = Width ? Width : width_;
    const double* factor = factor_.data();
    // The last few results, newest first.
    auto near = Eigen::Vector < double, Width ? Width : Eigen::Dynamic > ::Zero(width).eval();
    const auto push = [&](double value) {
      for (Index k = width - 1; k > 1; --k) near[k] = near[k - 1];
      return near[1] = value;
    };
    for (Index i = 0; i < size_; ++i) {
      double value = values[i];
      for (Index k = width - 1; k > 0; --k)
        value -= (i >= k ? factor[(i - k) * width + k] : 0) * near[k];
      values[i] = push(value);
    }
    near.setZero();
    for (Index i = size_ - 1; i >= 0; --i) {
      double value = values[i] * factor[i * width];
      for (Index k = width - 1; k > 0; --k) value -= factor[i * width + k] * near[k];
      values[i] = push(value);
    }
  }

  Index width_;
  MatrixXd factor_;
};

bool is_straight(const Moments& moments, Shape shape) {
  return shape == Shape::linear || !moments.basis().spans_constant();
}

}  // namespace

MatrixXd straight_functions(const Moments& moments, Shape shape, double rows, double reach) {
  MatrixXd functions(moments.size(), 0);
  const auto add = [&](VectorXd function) {
    moments.center(function.data());
    if (const double variance = moments.variance(function.data()); variance > 1e-20) {
      functions.conservativeResize(Eigen::NoChange, functions.cols() + 1);
      functions.rightCols(1) = function / std::sqrt(variance);
    }
  };
  for (Index k = 0; k < moments.basis().apart(); ++k) {
    const double share = moments.means()[k];
    if (share > 0 && share < 1 - kRankTolerance) add(VectorXd::Unit(moments.size(), k));
  }
  if (moments.line().isZero(0)) return functions;
  add(is_straight(moments, shape) ? moments.line()
                                  : moments.standardised(clipped_values(moments, rows, reach)));
  return functions;
}

std::vector<std::unique_ptr<Smoother>> make_smoothers(const Moments& moments, Shape shape,
                                                      Resolution resolution, double rows) {
  using enum Resolution::Kind;
  std::vector<std::unique_ptr<Smoother>> smoothers;
  const auto [kind, df] = resolution;
  const Basis& basis = moments.basis();
  if (!basis.ordered) {
    const Index count = (moments.means().array() > 0).count();
    if ((kind == categories || kind == labels) && count > 1)
      smoothers.push_back(std::make_unique<Shrinkage>(moments, df));
    if (kind == many_categories && count >= tuning::kManyCategories)
      smoothers.push_back(
          std::make_unique<Shrinkage>(moments, tuning::kManyCategoriesShare * count));
  } else if (kind == line) {
    const MatrixXd functions = straight_functions(moments, shape, rows);
    for (const auto& function : functions.colwise())
      smoothers.push_back(std::make_unique<Multiple>(function));
  } else if (!moments.line().isZero(0) && !is_straight(moments, shape) &&
             moments.size() - moments.basis().apart() > 2) {
    if (kind == step) smoothers.push_back(std::make_unique<BestStep>(moments, rows));
    const bool repeats =
        basis.kind == Basis::Kind::steps && rows >= tuning::kRowsPerValue * moments.size();
    if (kind == categories && repeats &&
        (df > tuning::kFineDf || moments.size() <= tuning::kFewValues)) {
      smoothers.push_back(std::make_unique<Shrinkage>(moments, df));
    }
    if (kind == bend)
      smoothers.push_back(std::make_unique<Penalised>(moments, bending_axis(moments), 2, df));
    if (kind == curve || kind == walk) {
      smoothers.push_back(std::make_unique<Penalised>(moments, smoothing_axis(moments, rows),
                                                      kind == walk ? 1 : 2, df));
    }
  }
  return smoothers;
}

}  // namespace nostra
