#include "design/sample.hpp"

namespace nostra {
namespace {

// The residual is B a. Only a and the covariances G a are kept.
class GramResidual final : public Residual {
 public:
  GramResidual(const Layout& layout, const MatrixXd& gram)
      : layout_(layout),
        gram_(gram),
        coefficients_(VectorXd::Zero(layout.size())),
        products_(coefficients_) {}

  void add(Index term, const double* c) override {
    const Index offset = layout_.offset(term), size = layout_.size(term);
    add_scaled(1, c, &coefficients_[offset], size);
    dense().add_columns(&gram_(0, offset), gram_.rows(), c, size, products_.data(), gram_.rows());
  }

  void products(Index term, double* out) const override {
    for (Index i = 0; i < layout_.size(term); ++i) out[i] = products_[layout_.offset(term) + i];
  }

  double variance() const override {
    return std::max(dot(coefficients_.data(), products_.data(), gram_.rows()), 0.0);
  }

 private:
  const Layout& layout_;
  const MatrixXd& gram_;
  VectorXd coefficients_, products_;
};

class GramSample final : public Sample {
 public:
  GramSample(std::shared_ptr<const Layout> layout, const MatrixXd& sums, Index distinct_rows)
      : Sample(std::move(layout), sums(sums.rows() - 1, sums.rows() - 1), distinct_rows) {
    const Index size = layout_->size();
    const VectorXd means = sums.col(size).head(size) / total_weight_;
    gram_ = sums.topLeftCorner(size, size) * (1 / total_weight_);
    for (Index term = 0; term < layout_->terms(); ++term) {
      const Basis& basis = layout_->basis(term);
      const Index offset = layout_->offset(term), count = basis.size();
      MatrixXd band = MatrixXd::Zero(basis.band(), count);
      for (Index d = 0; d < band.rows(); ++d) {
        for (Index i = 0; i + d < count; ++i) band(d, i) = gram_(offset + i + d, offset + i);
      }
      moments_[term] = {basis, means.segment(offset, count), std::move(band)};
    }
    for (Index i = 0; i < size; ++i) add_scaled(-means[i], means.data(), &gram_(0, i), size);
  }

  std::unique_ptr<Residual> residual() const override {
    return std::make_unique<GramResidual>(*layout_, gram_);
  }

  MatrixXd covariances(std::span<const Index> terms, const VectorXd& c) const override {
    const Index count = std::ssize(terms), size = layout_->size();
    MatrixXd result(count, count);
    VectorXd products(size);
    for (Index j = 0; j < count; ++j) {
      const Index offset = layout_->offset(terms[j]);
      dense().add_columns(&gram_(0, offset), size, &c[offset], layout_->size(terms[j]),
                          products.setZero().data(), size);
      for (Index k = 0; k <= j; ++k) {
        const Index other = layout_->offset(terms[k]);
        result(j, k) = result(k, j) = dot(&products[other], &c[other], layout_->size(terms[k]));
      }
    }
    return result;
  }

  const MatrixXd* gram() const override { return &gram_; }

  double cost(Index term) const override { return layout_->size(term) * (layout_->size() + 200.0); }

 private:
  MatrixXd gram_;
};

}  // namespace

std::unique_ptr<Sample> gram_sample(std::shared_ptr<const Layout> layout, MatrixXd sums,
                                    Index distinct_rows) {
  if (sums.rows() != layout->size() + 1 || sums.cols() != sums.rows()) {
    throw std::invalid_argument("the cross-products do not belong to these bases");
  }
  return std::make_unique<GramSample>(std::move(layout), sums, distinct_rows);
}

}  // namespace nostra
