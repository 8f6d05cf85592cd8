// A sample held as rows: each update and each product is a pass over one term's bands.
#include <bit>
#include <cfloat>

#include "design/bands.hpp"
#include "design/sample.hpp"
#include "support/interrupt.hpp"

namespace nostra {
namespace {

// A sample with at least this share of the design's rows uses the bands of all the rows, and gives
// the others weight 0. Training folds do, from three folds on. Held-out folds and bootstrap
// samples would waste too much of each pass, so they keep bands of their own rows.
constexpr double kLeastShareToBorrow = 0.65;

// Sums `size` numbers over the rows, where add(begin, end, sums) adds a slab of rows. The slabs
// depend on the data alone and are added in order, so the thread count does not change the result.
template <class Add>
void sum_over_rows(Index rows, Index size, double operations, double* out, const Add& add) {
  std::fill_n(out, size, 0.0);
  const auto worthwhile =
      static_cast<Index>(std::min(operations / 2e5, operations / (16.0 * size)));
  const Index slabs = std::bit_floor(std::size_t(std::clamp<Index>(worthwhile, 1, 16)));
  if (slabs == 1) return add(0, rows, out);
  std::vector<VectorXd> parts(slabs);
  parallel_for(slabs, operations, [&](Index k) {
    parts[k].setZero(size + 8);  // the padding keeps threads off each other's cache lines
    add(rows * k / slabs, rows * (k + 1) / slabs, parts[k].data());
  });
  for (const VectorXd& part : parts) add_scaled(1, part.data(), out, size);
}

class RowSample final : public Sample {
 public:
  RowSample(const Design& design, const Rows& rows)
      : Sample(design.layout, rows.total_weight(), design.distinct_rows(rows)),
        rows_(rows.count()) {
    if (rows.index() && design.band_cache && rows_ >= kLeastShareToBorrow * design.total_rows()) {
      rows_ = design.total_rows();
      weights_.resize(rows_);
      for (Index i = 0; i < rows.count(); ++i)
        weights_[rows.index()[i]] = rows.weights() ? rows.weights()[i] : 1;
    } else if (rows.weights()) {
      weights_.assign(rows.weights(), rows.weights() + rows_);
    }
    const bool shares = design.band_cache && rows_ == design.total_rows();
    bands_ = shares ? shared_bands(design) : read_bands(design, rows);
    parallel_for(layout_->terms(), 8.0 * rows_ * layout_->terms(),
                 [&](Index term) { measure_term(term); });
  }

  std::unique_ptr<Residual> residual() const override;

  MatrixXd covariances(std::span<const Index> terms, const VectorXd& c) const override {
    const Index count = std::ssize(terms), width = padded(count);
    MatrixXd sums(width, width);
    const double operations = rows_ * count * (count / 4.0 + 4);
    std::vector<double> means;
    for (const Index term : terms) means.push_back(moments_[term].mean(&c[layout_->offset(term)]));
    sum_over_rows(rows_, sums.size(), operations, sums.data(),
                  [&](Index begin, Index end, double* out) {
                    MatrixXd tile = MatrixXd::Zero(width, kBlockRows);
                    for (; begin < end; begin += kBlockRows) {
                      check_interrupt();
                      const Index length = std::min(kBlockRows, end - begin);
                      for (Index j = 0; j < count; ++j) {
                        double values[kBlockRows] = {};
                        add_term(terms[j], &c[layout_->offset(terms[j])], means[j], begin,
                                 begin + length, nullptr, values);
                        for (Index i = 0; i < length; ++i) tile(j, i) = values[i];
                      }
                      for (Index i = 0; i < length && !weights_.empty(); ++i)
                        tile.col(i) *= std::sqrt(weights_[begin + i]);
                      dense().add_cross_products(tile.data(), tile.data(), length, width, out);
                    }
                  });
    // The kernel's row-major lower triangle is Eigen's upper one.
    return MatrixXd(sums.topLeftCorner(count, count).selfadjointView<Eigen::Upper>()) /
           total_weight_;
  }

  double cost(Index term) const override {
    const Bands& own = bands(term);
    return (own.plain_line() ? 2.0 : 8.0 * own.width()) * rows_ + 50.0 * layout_->size(term);
  }

  Index rows() const { return rows_; }
  const double* weights() const { return weights_.empty() ? nullptr : weights_.data(); }

  // out[i - begin] += the term in row i, less its mean, times factors[i] if there are factors.
  void add_term(Index term, const double* c, double mean, Index begin, Index end,
                const double* factors, double* __restrict out) const {
    const auto add = [&](auto factor) {
      bands(term).for_each(begin, end, [=](Index i, Index first, const double* values, auto width) {
        double sum = -mean;
        for (Index k = 0; k < width; ++k) sum += values[k] * c[first + k];
        out[i - begin] += factor(i) * sum;
      });
    };
    if (factors) return add([=](Index i) { return factors[i]; });
    add([](Index) { return 1.0; });
  }

  // The weighted mean of each basis function times v, given v times the weights.
  void products(Index term, const double* weighted, double* out) const {
    const Bands& own = bands(term);
    const Index size = layout_->size(term);
    sum_over_rows(rows_, size, cost(term) / 2, out, [&](Index begin, Index end, double* sums) {
      own.add_products(weighted, begin, end, sums);
    });
    for (Index k = 0; k < size; ++k) out[k] *= 1 / total_weight_;
  }

  // The weighted mean square of v, given v times the weights.
  double mean_square(const VectorXd& weighted) const {
    if (weights_.empty()) return dot(weighted.data(), weighted.data(), rows_) / total_weight_;
    // Where a weight is 0 so is the weighted value, and any other divisor will do.
    const auto divisors = VectorXd::Map(weights_.data(), rows_).cwiseMax(DBL_MIN);
    return weighted.cwiseQuotient(divisors).dot(weighted) / total_weight_;
  }

 private:
  const Bands& bands(Index term) const { return (*bands_)[term]; }

  void measure_term(Index term) {
    VectorXd means = VectorXd::Zero(layout_->size(term));
    MatrixXd band = MatrixXd::Zero(bands(term).width(), means.size());
    bands(term).for_each(0, rows_, [&](Index i, Index first, const double* values, auto width) {
      for (Index k = 0; k < width; ++k) {
        const double weighted = weights_.empty() ? values[k] : weights_[i] * values[k];
        means[first + k] += weighted;
        for (Index l = k; l < width; ++l) band(l - k, first + k) += weighted * values[l];
      }
    });
    moments_[term] = {layout_->basis(term), means / total_weight_, band / total_weight_};
  }

  Index rows_;  // that the bands cover, which may include some of weight 0
  TermBands bands_;
  std::vector<double> weights_;  // empty if all are 1
};

// Keeps each row's residual times its weight, since products are taken more often than terms added.
class RowResidual final : public Residual {
 public:
  explicit RowResidual(const RowSample& sample)
      : sample_(sample), values_(VectorXd::Zero(sample.rows())) {}

  void add(Index term, const double* c) override {
    constexpr Index chunk = 1 << 16;
    const double mean = sample_.moments(term).mean(c);
    if (values_.size() <= chunk)
      return sample_.add_term(term, c, mean, 0, values_.size(), sample_.weights(), values_.data());
    parallel_chunks(values_.size(), chunk, sample_.cost(term) / 2, [&](Index begin, Index end) {
      sample_.add_term(term, c, mean, begin, end, sample_.weights(), &values_[begin]);
    });
  }

  void products(Index term, double* out) const override {
    sample_.products(term, values_.data(), out);
  }

  double variance() const override { return sample_.mean_square(values_); }

 private:
  const RowSample& sample_;
  VectorXd values_;
};

std::unique_ptr<Residual> RowSample::residual() const {
  return std::make_unique<RowResidual>(*this);
}

}  // namespace

std::unique_ptr<Sample> row_sample(const Design& design, const Rows& rows) {
  return std::make_unique<RowSample>(design, rows);
}

}  // namespace nostra
