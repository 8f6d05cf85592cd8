// The core's answers beside their plain definitions, for platforms on which Python's tests cannot
// run. A wrong answer ends the harness with a failure.
#include <cstdlib>
#include <iostream>

#include "cosa/path.hpp"
#include "data.hpp"
#include "design/cross_products.hpp"
#include "limits.hpp"
#include "objective/likelihood.hpp"
#include "scaling/isotonic.hpp"
#include "scaling/nnls.hpp"
#include "solve/backfitter.hpp"
#include "support/parallel.hpp"

#include <Eigen/QR>

namespace nostra {
namespace {

constexpr Index kRows = 20'001;  // enough for two threads, and no multiple of a vector's length

// Runs a function that returns its largest error.
void answer(benchmark::State& state, const std::function<double()>& check) {
  const int limit = set_thread_limit(2);
  double error = 0;
  for (auto _ : state) error = check();
  set_thread_limit(limit);
  state.counters["error"] = error;
  if (error < 1e-8) return;
  std::cerr << "The next case has a wrong answer, by " << error << ".\n";
  std::exit(EXIT_FAILURE);
}

double largest(const MatrixXd& errors) { return errors.cwiseAbs().maxCoeff<Eigen::PropagateNaN>(); }

// Rows by functions, and last the constant.
MatrixXd dense_design(const Data& data) {
  const Layout& layout = *data.design.layout;
  MatrixXd functions = MatrixXd::Zero(layout.size() + 1, data.values.rows());
  functions.bottomRows(1).setOnes();
  for (Index j = 0; j < layout.terms(); ++j) {
    const auto place = [&](Index i, Index first) {
      return &functions(layout.offset(j) + first, i);
    };
    if (layout.basis(j).kind == Basis::Kind::steps) {
      for (Index i = 0; i < functions.cols(); ++i) *place(i, Index(data.values(i, j))) = 1;
    } else {
      layout.basis(j).evaluate(&data.values(0, j), functions.cols(), place);
    }
  }
  return functions.transpose();
}

// The fit at i is the largest, over the starts up to i, of the least mean that reaches past i.
double isotonic_error() {
  constexpr Index n = 60;
  const VectorXd y = VectorXd::Random(n) + VectorXd::LinSpaced(n, 0, 3);
  VectorXd fit(n), expected = VectorXd::Constant(n, -INFINITY);
  IsotonicRegression regression;
  regression.pool(y.data(), nullptr, n, 1);
  regression.write(fit.data());
  for (Index start = 0; start < n; ++start) {
    double least = INFINITY;
    for (Index i = n - 1; i >= start; --i) {
      least = std::min(least, y.segment(start, i + 1 - start).mean());
      expected[i] = std::max(expected[i], least);
    }
  }
  return largest(fit - expected);
}

// At the optimum each coefficient and its slope are at least 0, and one of the two is 0.
double nnls_error() {
  const MatrixXd a = MatrixXd::Random(201, 43);
  const VectorXd b = VectorXd::Random(201), x = nnls(a, b);
  return largest(x.cwiseMin(a.transpose() * (a * x - b)));
}

double cross_products_error(bool categorical) {
  const Data data(kRows, categorical);
  const MatrixXd dense = dense_design(data);
  const MatrixXd found = cross_products(data.design, Rows(kRows, nullptr));
  return largest(found - dense.transpose() * dense) / kRows;
}

// The sweeps converge to the share of the variance that least squares leaves.
double backfitting_error(bool categorical) {
  const Data data(2001, categorical);
  const Rows rows(data.values.rows(), nullptr);
  const auto sample = row_sample(data.design, rows);
  const auto residual = sample->residual();
  std::vector<Variable> variables;
  for (Index j = 0; j < kPredictors; ++j) variables.push_back({j});
  Backfitter backfitter(*sample, *residual, variables, Variable{kPredictors, Shape::linear});
  for (int sweep = 0; sweep < 40; ++sweep) backfitter.sweep(backfitter.all_predictors());

  const MatrixXd x = dense_design(data).leftCols(data.design.layout->offset(kPredictors));
  const VectorXd y = data.values.col(kPredictors).array() - data.values.col(kPredictors).mean();
  const VectorXd left = y - x * x.completeOrthogonalDecomposition().solve(y);
  return std::abs(backfitter.loss() - left.squaredNorm() / y.squaredNorm());
}

double logistic_loss_error(bool categorical) {
  Data data(kRows, categorical);
  auto y = data.values.col(kPredictors).array();
  y = (y > 0).cast<double>();
  std::vector<Index> terms;
  for (Index j = 0; j < kPredictors; ++j) terms.push_back(j);
  const Binomial family;
  const RowLikelihood likelihood(family, data.design, Rows(kRows, nullptr), terms,
                                 {data.design.columns.back(), {}, {}});
  const Index size = data.design.layout->offset(kPredictors);
  VectorXd point = VectorXd::Zero(1 + data.design.layout->size());
  point.segment(1, size).setRandom();
  const Eigen::ArrayXd scores = dense_design(data).leftCols(size) * point.segment(1, size);
  const double expected = (scores.exp().log1p() - y * scores).sum();
  return std::abs(likelihood(point, std::nullopt).loss / expected - 1);
}

// Each distance follows from the two objects' last weights, at the last eta.
double cosa_error() {
  constexpr Index n = 30, p = 501;
  const MatrixXd values = MatrixXd::Random(p, n);
  std::vector<const double*> rows;
  for (Index i = 0; i < n; ++i) rows.push_back(&values(0, i));
  const std::vector<std::int8_t> kinds(p, static_cast<std::int8_t>(AttributeKind::numeric));
  const std::vector<double> parameters(p, 1);
  cosa::Objects objects(rows, {kinds, parameters});
  const cosa::Settings settings = {.neighbor_count = 5};
  MatrixXd distances(n, n), weights(p, n);
  cosa::run_path(objects, settings, distances.data());
  for (Index i = 0; i < n; ++i) objects.export_weights(i, {&weights(0, i), p});

  const double eta = settings.metric_after(settings.step_count).eta;
  for (Index i = 0; i < n; ++i) {
    for (Index j = 0; j < n; ++j) {
      const Eigen::ArrayXd t = weights.col(i).cwiseMax(weights.col(j));
      const Eigen::ArrayXd d = (values.col(i) - values.col(j)).cwiseAbs();
      distances(i, j) += eta * t.sum() * std::log((t * (-d / eta).exp()).sum() / t.sum());
    }
  }
  return largest(distances);
}

BENCHMARK_CAPTURE(answer, isotonic, isotonic_error)->Iterations(1);
BENCHMARK_CAPTURE(answer, nnls, nnls_error)->Iterations(1);
BENCHMARK_CAPTURE(answer, cosa, cosa_error)->Iterations(1);

// Runs a check on splines, and on categories.
std::function<double()> on_both(double (*error)(bool categorical)) {
  return [=] { return error(false) + error(true); };
}

BENCHMARK_CAPTURE(answer, cross_products, on_both(cross_products_error))->Iterations(1);
BENCHMARK_CAPTURE(answer, backfitting, on_both(backfitting_error))->Iterations(1);
BENCHMARK_CAPTURE(answer, logistic_loss, on_both(logistic_loss_error))->Iterations(1);

}  // namespace
}  // namespace nostra
