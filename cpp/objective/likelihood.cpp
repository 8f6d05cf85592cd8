#include "objective/likelihood.hpp"

#include <bit>
#include <numeric>

#include "design/cross_products.hpp"
#include "support/interrupt.hpp"

namespace nostra {
namespace {

// The most working weights that are held at once: a row has one for each pair of outputs.
constexpr Index kMostWorkingWeights = 1 << 20;

// Sums over some rows, in the features.
struct Sums {
  Sums(Index features, Index outputs, Index parameters, bool with_hessian)
      : constants(VectorXd::Zero(parameters)),
        pairs(VectorXd::Zero(with_hessian ? pair_of(parameters, 0) : 0)),
        products(MatrixXd::Zero(features, with_hessian ? parameters : outputs)) {}

  void operator+=(const Sums& other) {
    loss += other.loss, expected += other.expected, observed += other.observed;
    constants += other.constants, pairs += other.pairs, products += other.products;
  }

  double loss = 0, expected = 0, observed = 0;
  VectorXd constants, pairs;  // the gradient and the Hessian in the constants
  // A column per output for the gradient. Then one per threshold, for its row of the Hessian.
  MatrixXd products;
};

Design only(const Design& design, std::span<const Index> terms) {
  std::vector<Basis> bases;
  Design subset;
  for (const Index term : terms) {
    subset.columns.push_back(design.columns.at(term));
    bases.push_back(design.layout->basis(term));
  }
  subset.layout = std::make_shared<Layout>(std::move(bases));
  return subset;
}

}  // namespace

class RowLikelihood::Pass {
 public:
  Pass(const RowLikelihood& owner, const VectorXd& point, const HessianTerms& terms)
      : owner_(owner),
        terms_(terms),
        outputs_(owner.family_.outputs()),
        constants_(owner.family_.parameters()),
        size_(owner.design_.layout->size()),
        point_(point),
        tables_(owner.starts_.back(), outputs_),
        total_(no_sums()) {
    if (point.size() != constants_ + outputs_ * size_)
      throw std::invalid_argument("the point does not fit the family and the layout");
    for (Index k = 0; k < outputs_; ++k) {
      for (std::size_t f = 0; f < owner.features_.size(); ++f)
        owner.features_[f]->tabulate(&point[constants_ + k * size_], &tables_(owner.starts_[f], k));
    }
  }

  Derivatives run() {
    const Index rows = owner_.rows_.count(), pairs = pair_of(outputs_, 0);
    Derivatives result;
    if (!terms_ || terms_->empty()) {
      add_rows(0, rows);
      if (terms_) result.hessian.resize(constants_, constants_);
    } else {
      const Design covered = only(owner_.design_, *terms_);
      const Index size = constants_ + outputs_ * covered.layout->size();
      const Index page = std::max<Index>(kMostWorkingWeights / pairs, 1 << 14);
      result.hessian.setZero(size, size);
      for (Index begin = 0; begin < rows; begin += page) {
        working_.resize(std::min(page, rows - begin), pairs);
        add_rows(begin, begin + working_.rows());
        if (!std::isfinite(total_.loss)) break;
        add_cross_products(covered, begin, result.hessian);
      }
    }
    result.loss = total_.loss;
    result.gradient.resize(point_.size());
    result.gradient.head(constants_) = total_.constants;
    for (Index k = 0; k < outputs_; ++k)
      result.gradient.segment(constants_ + k * size_, size_) = products(k);
    if (terms_) finish_hessian(result);
    return result;
  }

 private:
  Sums no_sums() const { return {tables_.rows(), outputs_, constants_, terms_.has_value()}; }

  // The slabs depend on the data alone and are added in order, so threads change no result.
  void add_rows(Index begin, Index end) {
    const double operations = (end - begin) * outputs_ * (4.0 * owner_.features_.size() + 30);
    const double worthwhile = std::min(operations / 2e5, operations / (16.0 * tables_.size() + 1));
    const Index slabs = std::bit_floor(std::size_t(std::clamp(worthwhile, 1.0, 32.0)));
    std::vector<std::optional<Sums>> parts(slabs);
    parallel_for(slabs, operations, [&](Index k) {
      const Index count = end - begin;
      parts[k] = slab(begin + count * k / slabs, begin + count * (k + 1) / slabs, begin);
    });
    for (const auto& part : parts) total_ += *part;
  }

  Sums slab(Index begin, Index end, Index page_begin) {
    const Rows& rows = owner_.rows_;
    Sums sums = no_sums();
    std::vector<FeatureBlock> blocks(owner_.features_.size());
    Scored scored{{}, {}, point_.segment(outputs_, constants_ - outputs_)};
    RowDerivatives own;
    ArrayXd weights;
    for (Index step = 1; begin < end; begin += kBlockRows, ++step) {
      if (step % 16 == 0) check_interrupt();
      const Index count = std::min(kBlockRows, end - begin);
      score(begin, count, blocks, scored);
      owner_.family_.evaluate(scored, terms_.has_value(), own);
      if (rows.weights()) {
        weights = ArrayXd::Map(rows.weights() + begin, count);
      } else if (weights.size() != count) {
        weights.setOnes(count);
      }
      const auto total = [&](const double* values) { return dot(weights.data(), values, count); };
      const auto add_products = [&](const double* values, Index column) {
        double factors[kBlockRows] = {};
        ArrayXd::Map(factors, count) = weights * ArrayXd::Map(values, count);
        for (std::size_t f = 0; f < blocks.size(); ++f) {
          owner_.features_[f]->add_products(blocks[f], factors,
                                            &sums.products(owner_.starts_[f], column));
        }
      };
      sums.loss += total(own.loss.data());
      for (Index k = 0; k < constants_; ++k) sums.constants[k] += total(&own.gradient(0, k));
      for (Index k = 0; k < outputs_; ++k) add_products(&own.gradient(0, k), k);
      if (!terms_) continue;
      for (Index k = 0; k < sums.pairs.size(); ++k) sums.pairs[k] += total(&own.hessian(0, k));
      for (Index k = outputs_; k < constants_; ++k) add_products(&own.hessian(0, pair_of(k, 0)), k);
      for (Index k = 0; k < working_.cols(); ++k)
        working_.col(k).segment(begin - page_begin, count) = weights * own.hessian.col(k);
      // Each of a row's copies has its share of the weight, and they vary independently.
      ArrayXd squares = weights.square();
      if (owner_.outcomes_.copies) squares /= read(*owner_.outcomes_.copies, begin, count);
      sums.expected += (squares * own.hessian.col(0)).sum();
      sums.observed += (squares * own.gradient.col(0).square()).sum();
    }
    return sums;
  }

  ArrayXd read(const Column& column, Index begin, Index count) const {
    ArrayXd values(count);
    column.read(begin, count, values.data(), owner_.rows_.index());
    return values;
  }

  void score(Index begin, Index count, std::vector<FeatureBlock>& blocks, Scored& scored) const {
    for (std::size_t f = 0; f < blocks.size(); ++f) {
      blocks[f].begin = begin, blocks[f].count = count;
      owner_.features_[f]->read(blocks[f]);
    }
    scored.y = read(owner_.outcomes_.y, begin, count);
    scored.scores.resize(count, outputs_);
    for (Index k = 0; k < outputs_; ++k) {
      double sum[kBlockRows] = {};
      if (owner_.outcomes_.offset)
        owner_.outcomes_.offset->read(begin, count, sum, owner_.rows_.index());
      for (std::size_t f = 0; f < blocks.size(); ++f)
        owner_.features_[f]->add_values(blocks[f], &tables_(owner_.starts_[f], k), sum);
      scored.scores.col(k) = ArrayXd::Map(sum, count) + point_[k];
    }
  }

  // Each pair of outputs has a block of the Hessian: the cross-products under its working weights.
  void add_cross_products(const Design& covered, Index begin, MatrixXd& hessian) const {
    const Index size = covered.layout->size();
    for (Index k = 0; k < outputs_; ++k) {
      for (Index l = 0; l <= k; ++l) {
        const std::span weights(&working_(0, pair_of(k, l)), working_.rows());
        const MatrixXd sums = cross_products(covered, owner_.rows_.part(begin, weights));
        const Index row = constants_ + k * size, column = constants_ + l * size;
        hessian.block(row, column, size, size) += sums.topLeftCorner(size, size);
        hessian.col(l).segment(row, size) += sums.col(size).head(size);
        if (l < k) hessian.col(k).segment(column, size) += sums.col(size).head(size);
      }
    }
  }

  VectorXd products(Index column) const {
    VectorXd all = VectorXd::Zero(size_);
    for (std::size_t f = 0; f < owner_.features_.size(); ++f)
      owner_.features_[f]->collect(&total_.products(owner_.starts_[f], column), all.data());
    return all;
  }

  // Adds the constants' entries to the lower triangle, and mirrors it.
  void finish_hessian(Derivatives& result) const {
    MatrixXd& hessian = result.hessian;
    const Layout& layout = *owner_.design_.layout;
    for (Index k = 0; k < constants_; ++k) {
      for (Index l = 0; l <= k; ++l) hessian(k, l) = total_.pairs[pair_of(k, l)];
      if (k < outputs_) continue;
      const VectorXd all = products(k);
      Index row = constants_;
      for (const Index term : *terms_) {
        const Index size = layout.size(term);
        hessian.col(k).segment(row, size) = all.segment(layout.offset(term), size);
        row += size;
      }
    }
    hessian.triangularView<Eigen::StrictlyUpper>() = hessian.transpose();
    result.expected_variance = total_.expected, result.observed_variance = total_.observed;
  }

  const RowLikelihood& owner_;
  const HessianTerms& terms_;
  Index outputs_, constants_, size_;
  const VectorXd& point_;
  MatrixXd tables_;  // the features' coefficients, a column per output
  Sums total_;
  ArrayXXd working_;  // for a page of rows: weight times Hessian, for each pair of outputs
};

RowLikelihood::RowLikelihood(const Family& family, Design design, Rows rows,
                             std::span<const Index> terms, Outcomes outcomes)
    : family_(family),
      design_(std::move(design)),
      rows_(std::move(rows)),
      outcomes_(std::move(outcomes)) {
  for (const auto& column : {std::optional(outcomes_.y), outcomes_.offset, outcomes_.copies}) {
    if (column && column->size != design_.total_rows())
      throw std::invalid_argument("each row needs one outcome");
  }
  for (const Index term : terms) {
    if (term < 0 || term >= design_.layout->terms())
      throw std::out_of_range("the design lacks a term of the likelihood");
  }
  features_ = features_of(design_, rows_, terms);
  for (const auto& features : features_) starts_.push_back(starts_.back() + features->size());
}

Derivatives RowLikelihood::operator()(const VectorXd& point, const HessianTerms& terms) const {
  return Pass(*this, point, terms).run();
}

}  // namespace nostra
