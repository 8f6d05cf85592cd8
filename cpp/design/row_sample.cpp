#include <bit>

#include "design/sample.hpp"
#include "support/interrupt.hpp"

namespace nostra {
namespace {

// One term's band in every row.
struct Bands {
  Index width = 1;
  std::vector<std::int32_t> first;  // empty for a line without missing values
  std::vector<double> values;       // empty for steps

  // Runs visit(row, first function, values, width), with the usual widths known statically.
  template <class Visit>
  void for_each(Index begin, Index end, const Visit& visit) const {
    static constexpr double one = 1;
    const std::int32_t* functions = first.data();
    const double* bands = values.data();
    const auto run = [&](auto band) {
      for (Index i = begin; i < end; ++i) visit(i, functions[i], bands + i * band, band);
    };
    if (values.empty()) {
      for (Index i = begin; i < end; ++i) visit(i, functions[i], &one, Fixed<1>());
    } else if (first.empty()) {
      for (Index i = begin; i < end; ++i) visit(i, 0, bands + i, Fixed<1>());
    } else if (width == 2) {
      run(Fixed<2>());
    } else if (width == 3) {
      run(Fixed<3>());
    } else {
      run(width);
    }
  }

 private:
  template <Index N>
  using Fixed = std::integral_constant<Index, N>;
};

// Sums `size` numbers over the rows. Slabs depend on the data alone, and add up in order.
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
        rows_(rows.count()),
        bands_(layout_->terms()) {
    if (rows.weights()) weights_.assign(rows.weights(), rows.weights() + rows_);
    parallel_for(layout_->terms(), 20.0 * rows_ * layout_->terms(), [&](Index term) {
      read_term(design, rows, term);
      measure_term(term);
    });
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
                                 begin + length, values);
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
    const Bands& bands = bands_[term];
    return (bands.first.empty() ? 2.0 : 8.0 * bands.width) * rows_ + 50.0 * layout_->size(term);
  }

  Index rows() const { return rows_; }

  // out[i - begin] += the term in row i, less its mean.
  void add_term(Index term, const double* c, double mean, Index begin, Index end,
                double* __restrict out) const {
    bands_[term].for_each(begin, end, [=](Index i, Index first, const double* values, auto width) {
      double sum = -mean;
      for (Index k = 0; k < width; ++k) sum += values[k] * c[first + k];
      out[i - begin] += sum;
    });
  }

  // The weighted mean of each basis function times v.
  void products(Index term, const double* v, double* out) const {
    const Bands& bands = bands_[term];
    const Index size = layout_->size(term);
    const double* weights = weights_.data();
    sum_over_rows(
        rows_, size, cost(term) / 2, out, [&](Index begin, Index end, double* __restrict sums) {
          if (bands.first.empty() && !weights) {
            sums[0] = dot(&bands.values[begin], v + begin, end - begin);
            return;
          }
          bands.for_each(begin, end, [=](Index i, Index first, const double* values, auto width) {
            const double value = weights ? weights[i] * v[i] : v[i];
            for (Index k = 0; k < width; ++k) sums[first + k] += values[k] * value;
          });
        });
    for (Index k = 0; k < size; ++k) out[k] *= 1 / total_weight_;
  }

  double mean_square(const VectorXd& v) const {
    if (weights_.empty()) return dot(v.data(), v.data(), rows_) / total_weight_;
    return v.cwiseAbs2().dot(VectorXd::Map(weights_.data(), rows_)) / total_weight_;
  }

 private:
  void read_term(const Design& design, const Rows& rows, Index term) {
    const Basis& basis = layout_->basis(term);
    Bands& bands = bands_[term];
    bands.width = basis.band();
    bands.first.resize(rows_);
    const Index stored = basis.kind == Basis::Kind::steps ? 0 : bands.width;
    bands.values.resize(rows_ * stored);
    for (Index begin = 0; begin < rows_; begin += kBlockRows) {
      design.read_band(term, rows, begin, std::min(kBlockRows, rows_ - begin), &bands.first[begin],
                       bands.values.data() + begin * stored);
    }
    if (basis.kind == Basis::Kind::line && !basis.has_missing)
      bands.first = std::vector<std::int32_t>();
  }

  void measure_term(Index term) {
    VectorXd means = VectorXd::Zero(layout_->size(term));
    MatrixXd band = MatrixXd::Zero(bands_[term].width, means.size());
    bands_[term].for_each(0, rows_, [&](Index i, Index first, const double* values, auto width) {
      for (Index k = 0; k < width; ++k) {
        const double weighted = weights_.empty() ? values[k] : weights_[i] * values[k];
        means[first + k] += weighted;
        for (Index l = k; l < width; ++l) band(l - k, first + k) += weighted * values[l];
      }
    });
    moments_[term] = {layout_->basis(term), means / total_weight_, band / total_weight_};
  }

  Index rows_;
  std::vector<Bands> bands_;
  std::vector<double> weights_;
};

class RowResidual final : public Residual {
 public:
  explicit RowResidual(const RowSample& sample)
      : sample_(sample), values_(VectorXd::Zero(sample.rows())) {}

  void add(Index term, const double* c) override {
    constexpr Index chunk = 1 << 16;
    const double mean = sample_.moments(term).mean(c);
    if (values_.size() <= chunk)
      return sample_.add_term(term, c, mean, 0, values_.size(), values_.data());
    parallel_chunks(values_.size(), chunk, sample_.cost(term) / 2, [&](Index begin, Index end) {
      sample_.add_term(term, c, mean, begin, end, &values_[begin]);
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
