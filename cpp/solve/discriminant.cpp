#include "solve/discriminant.hpp"

#include <Eigen/Eigenvalues>
#include <numeric>

#include "scaling/normal_equations.hpp"
#include "solve/components.hpp"
#include "solve/description.hpp"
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

constexpr Index kSweepsPerRound = 6;

// The eigenvalues of a symmetric matrix, from the largest down, with their vectors.
std::pair<VectorXd, MatrixXd> leading_eigenvectors(const MatrixXd& matrix) {
  const Eigen::SelfAdjointEigenSolver<MatrixXd> solver(matrix);
  return {solver.eigenvalues().reverse(), solver.eigenvectors().rowwise().reverse()};
}

class ClassScorer {
 public:
  ClassScorer(const Sample& sample, const std::vector<Variable>& single,
              const std::vector<Variable>& multiple, Index class_term, Index dimensions)
      : sample_(sample),
        layout_(sample.layout()),
        single_(single),
        multiple_(multiple),
        class_term_(class_term),
        products_(products_with_term(sample, class_term)),
        roots_(sample.moments(class_term).means().cwiseSqrt()),
        inverse_roots_((roots_.array() > 0).select(roots_.cwiseInverse(), 0)),
        coefficients_(MatrixXd::Zero(layout_.size(), dimensions)),
        transformations_(VectorXd::Zero(layout_.size())) {
    // An ordered predictor starts at its line, which 0 stands for. A nominal one starts where it
    // alone best tells the classes apart, so that its codes do not matter.
    for (const Variable& variable : single) {
      if (!layout_.basis(variable.term).ordered)
        block(transformations_, variable.term) = best_alone(variable.term, 1);
    }
    for (const Variable& variable : multiple)
      block(coefficients_, variable.term) = best_alone(variable.term, dimensions);
  }

  // Linear discriminant analysis of the current transformations. Returns the summed R^2.
  double choose_scores() {
    standardise(sample_, single_, signed_weights(sample_, single_, transformations_),
                transformations_);
    const std::vector<Regressor> all = regressors();
    const Index count = std::ssize(all), classes = roots_.size(), dimensions = coefficients_.cols();
    MatrixXd with_classes(count, classes), slopes(count, classes);
    for (Index r = 0; r < count; ++r)
      with_classes.row(r) = all[r].c.transpose() * block(products_, all[r].term);
    LeastSquares problem(covariances(all), VectorXd::Constant(count, 0.5));
    problem.admit_free();
    std::vector<Index> each(count + 1);
    std::iota(each.begin(), each.end(), 0);
    for (Index k = 0; k < classes; ++k) {
      problem.solve_for(&with_classes(0, k));
      slopes.col(k) = problem.shared_solution(std::span(each).first(count), each);
    }
    slopes *= inverse_roots_.asDiagonal();
    // Subtracting the constant score's direction keeps it out of the leading ones.
    auto [r2, vectors] =
        leading_eigenvectors(inverse_roots_.asDiagonal() * with_classes.transpose() * slopes -
                             roots_ * roots_.transpose());
    // Scores that are predicted perfectly tie. Those that need the smallest weights go first.
    if (const Index perfect = (r2.array() > 1 - 1e-9).count(); perfect > 1) {
      const MatrixXd needed = slopes * vectors.leftCols(perfect);
      vectors.leftCols(perfect) *= leading_eigenvectors(-needed.transpose() * needed).second;
    }
    for (Index d = 0, largest = 0; d < dimensions; ++d) {
      vectors.col(d).cwiseProduct(inverse_roots_).cwiseAbs().maxCoeff(&largest);
      if (vectors(largest, d) < 0) vectors.col(d) *= -1;
    }
    scores_ = inverse_roots_.asDiagonal() * vectors.leftCols(dimensions);
    weights_ = slopes * vectors.leftCols(dimensions);
    coefficients_.setZero();
    for (Index r = 0; r < count; ++r)
      block(coefficients_, all[r].term) += all[r].c * weights_.row(r);
    return r2.head(dimensions).sum();
  }

  // A few sweeps, which hold the scores and the ratios of each single variable's weights.
  void improve_transformations() {
    MatrixXd ratios = MatrixXd::Zero(layout_.terms(), coefficients_.cols());
    for (Index v = 0; v < std::ssize(single_); ++v) {
      const Index term = single_[v].term;
      const double length = weights_.row(v).norm();
      ratios(term, 0) = 1;
      if (length > 0) ratios.row(term) = weights_.row(v) / length;
      block(transformations_, term) *= length;
    }
    StackedResidual residual(sample_, std::move(ratios));
    Backfitter shared(sample_, residual, single_);
    shared.assign_predictors(transformations_);
    for (Index d = 0; d < coefficients_.cols(); ++d) {
      residual.dimension(d).add(class_term_, &scores_(0, d));
      if (multiple_.empty()) continue;
      Backfitter own(sample_, residual.dimension(d), multiple_);
      own.assign_predictors(coefficients_.col(d));
      converge(own, {.max_sweeps = kSweepsPerRound});
      coefficients_.col(d) = own.coefficients();
    }
    if (single_.empty()) return;
    converge(shared, {.max_sweeps = kSweepsPerRound});
    transformations_ = shared.coefficients();
  }

  Scoring result(Progress progress) const {
    Scoring scoring{coefficients_, scores_, progress};
    for (auto column : scoring.coefficients.colwise()) {
      VectorXd c = column;
      complete_all(sample_, single_, c);
      complete_all(sample_, multiple_, c);
      column = c;
    }
    return scoring;
  }

 private:
  // A function of one predictor, with variance 1 unless the predictor is constant.
  struct Regressor {
    Index term;
    VectorXd c;
  };

  template <class Matrix>
  auto block(Matrix& all, Index term) const -> decltype(all.middleRows(0, 0)) {
    return all.middleRows(layout_.offset(term), layout_.size(term));
  }

  // The categories' mean scores, for the scores that this predictor alone explains best.
  MatrixXd best_alone(Index term, Index count) const {
    const VectorXd& shares = sample_.moments(term).means();
    const VectorXd inverse = (shares.array() > 0).select(shares.cwiseInverse(), 0);
    const MatrixXd sums = block(products_, term) * inverse_roots_.asDiagonal();
    auto [r2, vectors] = leading_eigenvectors(sums.transpose() * inverse.asDiagonal() * sums);
    // Of equally good single scores, take one that merges no classes.
    if (const Index tied = (r2.array() >= r2[0] * (1 - 2e-9)).count(); count == 1 && tied > 1) {
      const VectorXd uneven = VectorXd::LinSpaced(r2.size(), 1, r2.size()).array().pow(1.1);
      const VectorXd mixture = vectors.leftCols(tied).transpose() * uneven.cwiseProduct(roots_);
      vectors.col(0) = (vectors.leftCols(tied) * mixture).eval();
    }
    return inverse.asDiagonal() * sums * vectors.leftCols(count);
  }

  // The single variables' transformations, then uncorrelated functions that span each multiple
  // one's.
  std::vector<Regressor> regressors() const {
    std::vector<Regressor> all;
    for (const Variable& variable : single_)
      all.push_back({variable.term, block(transformations_, variable.term)});
    for (const Variable& variable : multiple_) {
      const Moments& own = sample_.moments(variable.term);
      const std::size_t first = all.size();
      for (Index d = 0; d < coefficients_.cols(); ++d) {
        VectorXd c = block(coefficients_, variable.term).col(d);
        own.center(c.data());
        for (const Regressor& earlier : std::span(all).subspan(first))
          c -= own.covariance(earlier.c.data(), c.data()) * earlier.c;
        if (const double variance = own.variance(c.data()); variance > 1e-18)
          all.push_back({variable.term, c / std::sqrt(variance)});
      }
    }
    if (all.empty()) all.push_back({class_term_, VectorXd::Zero(roots_.size())});
    return all;
  }

  MatrixXd covariances(const std::vector<Regressor>& all) const {
    const Index count = std::ssize(all), singles = std::ssize(single_);
    MatrixXd result(count, count);
    if (singles > 0)
      result.topLeftCorner(singles, singles) =
          sample_.covariances(terms_of(single_), transformations_);
    VectorXd products(layout_.size());
    for (Index r = singles; r < count; ++r) {
      const std::unique_ptr<Residual> function = sample_.residual();
      function->add(all[r].term, all[r].c.data());
      for (Index other = 0; other <= r; ++other) {
        const auto& [term, c] = all[other];
        if (other == 0 || term != all[other - 1].term) function->products(term, products.data());
        result(r, other) = result(other, r) = dot(c.data(), products.data(), c.size());
      }
    }
    return result;
  }

  const Sample& sample_;
  const Layout& layout_;
  const std::vector<Variable>&single_, &multiple_;
  Index class_term_;
  MatrixXd products_;               // of every basis function with each class's indicator
  VectorXd roots_, inverse_roots_;  // of the classes' shares; 0 for a class that the sample lacks
  MatrixXd coefficients_, scores_, weights_;
  VectorXd transformations_;  // of the single variables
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

Scoring score_classes(const Sample& sample, const std::vector<Variable>& single,
                      const std::vector<Variable>& multiple, Index class_term, Index dimensions,
                      const Stopping& stopping) {
  if (dimensions < 1 || dimensions > sample.layout().size(class_term))
    throw std::invalid_argument("there cannot be more dimensions than classes");
  ClassScorer scorer(sample, single, multiple, class_term, dimensions);
  double explained = -INFINITY;
  for (Index round = 1;; ++round) {
    check_interrupt();
    const double reached = scorer.choose_scores();
    const bool converged = reached - explained <= stopping.tolerance / 100;
    if (converged || round >= stopping.max_sweeps) return scorer.result({round, converged});
    explained = reached;
    scorer.improve_transformations();
  }
}

}  // namespace nostra
