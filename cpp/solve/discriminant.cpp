#include "solve/discriminant.hpp"

#include "solve/components.hpp"
#include "support/interrupt.hpp"

namespace nostra {
namespace {

// A residual per dimension, seen as one. Each term enters them in fixed ratios of unit length, so
// its own block of cross-products, and thus its projection, is that of ordinary regression.
class StackedResidual final : public Residual {
 public:
  StackedResidual(const Sample& sample, MatrixXd ratios)
      : layout_(sample.layout()), ratios_(std::move(ratios)), buffer_(layout_.size()) {
    for (Index d = 0; d < ratios_.cols(); ++d) dimensions_.push_back(sample.residual());
  }

  Residual& dimension(Index d) { return *dimensions_[d]; }

  void add(Index term, const double* c) override {
    for (Index d = 0; d < ratios_.cols(); ++d) {
      for (Index i = 0; i < layout_.size(term); ++i) buffer_[i] = ratios_(term, d) * c[i];
      dimensions_[d]->add(term, buffer_.data());
    }
  }

  void products(Index term, double* out) const override {
    std::fill_n(out, layout_.size(term), 0.0);
    for (Index d = 0; d < ratios_.cols(); ++d) {
      dimensions_[d]->products(term, buffer_.data());
      add_scaled(ratios_(term, d), buffer_.data(), out, layout_.size(term));
    }
  }

  double variance() const override {
    double sum = 0;
    for (const auto& residual : dimensions_) sum += residual->variance();
    return sum;
  }

 private:
  const Layout& layout_;
  MatrixXd ratios_;  // terms by dimensions
  std::vector<std::unique_ptr<Residual>> dimensions_;
  mutable VectorXd buffer_;
};

}  // namespace

MatrixXd products_with_term(const Sample& sample, Index term) {
  const Layout& layout = sample.layout();
  MatrixXd products(layout.size(), layout.size(term));
  for (Index k = 0; k < products.cols(); ++k) {
    check_interrupt();
    const std::unique_ptr<Residual> function = sample.residual();
    function->add(term, VectorXd(VectorXd::Unit(products.cols(), k)).data());
    for (Index other = 0; other < layout.terms(); ++other) {
      function->products(other, &products(layout.offset(other), k));
    }
  }
  return products;
}

VectorXd rescale_jointly(const Sample& sample, std::vector<Variable> variables, const VectorXd& c,
                         const MatrixXd& weights, Index class_term, const MatrixXd& scores,
                         Index sweeps) {
  if (weights.rows() != std::ssize(variables) || weights.cols() != scores.cols() ||
      scores.rows() != sample.layout().size(class_term)) {
    throw std::invalid_argument("the weights and scores do not fit the variables and classes");
  }
  MatrixXd ratios = MatrixXd::Zero(sample.layout().terms(), weights.cols());
  VectorXd start = c;
  for (Index v = 0; v < weights.rows(); ++v) {
    const Index term = variables[v].term;
    const double length = weights.row(v).norm();
    ratios(term, 0) = 1;
    if (length > 0) ratios.row(term) = weights.row(v) / length;
    start.segment(sample.layout().offset(term), sample.layout().size(term)) *= length;
  }
  StackedResidual residual(sample, std::move(ratios));
  for (Index d = 0; d < scores.cols(); ++d) residual.dimension(d).add(class_term, &scores(0, d));
  Backfitter backfitter(sample, residual, variables);
  backfitter.assign_predictors(start);
  converge(backfitter, {.max_sweeps = sweeps});
  VectorXd result = backfitter.coefficients();
  complete_all(sample, variables, result);
  return result;
}

}  // namespace nostra
