#include "scaling/smoothers.hpp"

namespace nostra {
namespace {

// A line is flat over this many of the most extreme rows at each end, which so cannot lever it.
constexpr double kEdgeRows = 4;

// A multiple of one fixed function.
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

// Ridge regression on the basis functions, which it takes as uncorrelated.
class Shrinkage final : public Smoother {
 public:
  Shrinkage(const Moments& moments, double df) {
    const auto shares = moments.means().array();
    const auto df_at = [&](double ridge) {
      return ((1 - shares) * shares / (shares + ridge)).sum();
    };
    df = std::min(df, 0.9 * df_at(1e-12));
    double ridge = 1e-4;  // found by bisection of its logarithm
    for (double factor = 100; factor > 1.001; factor = std::sqrt(factor))
      ridge *= df_at(ridge) > df ? factor : 1 / factor;
    inverses_ = (shares + ridge).inverse();
    const auto kept = shares * inverses_.array();
    df_ = ((1 - shares) * kept * (2 - kept)).sum();
  }

  void fit(const double* products, double* c) override {
    for (Index i = 0; i < inverses_.size(); ++i) c[i] = products[i] * inverses_[i];
  }

 private:
  VectorXd inverses_;
};

// Fits the present values, around their own mean. Missing ones stay at 0.
class PresentSmoother : public Smoother {
 public:
  explicit PresentSmoother(const Moments& moments)
      : moments_(moments),
        offset_(moments.basis().has_missing),
        size_(moments.size() - offset_),
        share_(1 - moments.missing_share()) {}

  void fit(const double* products, double* c) final {
    const double mean = offset_ ? -products[0] / share_ : 0;
    c[0] = 0;
    for (Index i = offset_; i < moments_.size(); ++i)
      c[i] = products[i] - mean * moments_.means()[i];
    smooth(c + offset_);
  }

 protected:
  virtual void smooth(double* values) = 0;

  const Moments& moments_;
  const Index offset_, size_;
  const double share_;
};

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
      if (std::min(mean, share_ - mean) < 0.75 / rows) continue;  // a side needs a row
      precisions_[k] = 1 / (square - mean * above_[k]);
      ++candidates;
    }
    // The best of many steps fits noise like several parameters.
    df_ = 1 + 0.6 * std::log(std::max(candidates, 1.0));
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
    // LDL': row 0 becomes 1 / D, and the others the band of L.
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
  // Of the smoothing matrix, from the band of the inverse, by Takahashi's recurrence.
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

  template <Index Width>
  void solve(double* values) const {
    const Index width = Width ? Width : width_;
    const double* factor = factor_.data();
    double near[kMaxDegree + 1] = {};  // the last few results, newest first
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
    std::fill_n(near, width, 0.0);
    for (Index i = size_ - 1; i >= 0; --i) {
      double value = values[i] * factor[i * width];
      for (Index k = width - 1; k > 0; --k) value -= factor[i * width + k] * near[k];
      values[i] = push(value);
    }
  }

  Index width_;
  MatrixXd factor_;
};

// The share of the present values below the middle of each function.
VectorXd ranks_of(const Moments& moments) {
  const Index offset = moments.basis().has_missing;
  VectorXd ranks = moments.means().tail(moments.size() - offset) / (1 - moments.missing_share());
  double below = 0;
  for (double& rank : ranks) rank = (below += rank) - rank / 2;
  return ranks;
}

// The variable itself, held flat at its edges.
VectorXd values_of(const Moments& moments, double rows) {
  const VectorXd ranks = ranks_of(moments);
  const VectorXd values = moments.original().tail(ranks.size());
  const double edge = std::min(kEdgeRows / rows / (1 - moments.missing_share()), 0.2);
  Index low = 0, high = ranks.size() - 1;
  while (low < high && ranks[low] < edge) ++low;
  while (low < high && ranks[high] > 1 - edge) --high;
  return values.cwiseMax(values[low]).cwiseMin(values[high]);
}

// Strictly rising from about 0 to 1: a blend of the ranks, the places of the knots, and the values.
VectorXd axis_of(const Moments& moments, double rows) {
  const VectorXd values = values_of(moments, rows);
  const double range = std::max(values.maxCoeff() - values.minCoeff(), 1e-9);
  return 0.4 * ranks_of(moments) + 0.3 * VectorXd::LinSpaced(values.size(), 0, 1) +
         0.3 / range * values;
}

}  // namespace

std::vector<std::unique_ptr<Smoother>> make_smoothers(const Moments& moments, Shape shape,
                                                      Resolution resolution, double rows) {
  using enum Resolution::Kind;
  std::vector<std::unique_ptr<Smoother>> smoothers;
  const Basis& basis = moments.basis();
  const bool is_line = shape == Shape::linear || !basis.spans_constant();
  const bool varies = !moments.line().isZero(0);
  const bool has_gaps = moments.missing_share() > 0 && moments.missing_share() < 1 - kRankTolerance;
  const auto add_multiple = [&](VectorXd function) {
    moments.center(function.data());
    if (const double variance = moments.variance(function.data()); variance > 1e-20) {
      smoothers.push_back(std::make_unique<Multiple>(function / std::sqrt(variance)));
    }
  };
  if (!basis.ordered) {
    if (resolution.kind == categories && (varies || has_gaps))
      smoothers.push_back(std::make_unique<Shrinkage>(moments, resolution.df));
  } else if (resolution.kind == line) {
    if (has_gaps) add_multiple(VectorXd::Unit(moments.size(), 0));
    if (varies)
      add_multiple(is_line ? moments.line() : moments.standardised(values_of(moments, rows)));
  } else if (varies && !is_line && moments.size() - basis.has_missing > 2) {
    if (resolution.kind == step) smoothers.push_back(std::make_unique<BestStep>(moments, rows));
    // A value's own mean tells something only if values repeat, and takes a fine fit if many do.
    const bool repeats = basis.kind == Basis::Kind::steps && rows >= 4.0 * moments.size();
    if (resolution.kind == categories && repeats && (resolution.df > 10 || moments.size() <= 13)) {
      smoothers.push_back(std::make_unique<Shrinkage>(moments, resolution.df));
    }
    if (resolution.kind == curve || resolution.kind == walk) {
      smoothers.push_back(std::make_unique<Penalised>(
          moments, axis_of(moments, rows), resolution.kind == walk ? 1 : 2, resolution.df));
    }
  }
  return smoothers;
}

}  // namespace nostra
