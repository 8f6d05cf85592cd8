// The kernels of regression. Those that stream the data count its bytes; the others, their flops.
#include <numeric>

#include "data.hpp"
#include "data/encoding.hpp"
#include "data/summary.hpp"
#include "design/cross_products.hpp"
#include "design/curves.hpp"
#include "limits.hpp"
#include "objective/likelihood.hpp"
#include "scaling/isotonic.hpp"
#include "scaling/nnls.hpp"
#include "solve/backfitter.hpp"

namespace nostra {
namespace {

constexpr Index kRows = 1 << 20;

void isotonic_regression(benchmark::State& state) {
  const VectorXd y = VectorXd::Random(kRows) + VectorXd::LinSpaced(kRows, 0, 3);
  VectorXd fit(kRows);
  IsotonicRegression regression;
  for (auto _ : state) {
    regression.pool(y.data(), nullptr, kRows, 1);
    regression.write(fit.data());
  }
  count_bytes(state, 16.0 * kRows);
}
BENCHMARK(isotonic_regression);

void spline_basis(benchmark::State& state) {
  const VectorXd x = VectorXd::Random(kRows);
  MatrixXd basis(4, kRows);
  for (auto _ : state) ispline_basis(Spline(2, -1, 1, kKnots), {x.data(), kRows}, basis.data());
  count_bytes(state, 40.0 * kRows);
}
BENCHMARK(spline_basis);

void nonnegative_least_squares(benchmark::State& state) {
  const MatrixXd a = MatrixXd::Random(500, 100);
  const VectorXd b = VectorXd::Random(500);
  for (auto _ : state) benchmark::DoNotOptimize(nnls(a, b));
  // Each of k steps takes the other columns' slopes, and orthogonalises one column.
  const double k = (nnls(a, b).array() > 0).count();
  count_flops(state, a.rows() * k * (2.0 * a.cols() + k));
}
BENCHMARK(nonnegative_least_squares);

void dense_cross_products(benchmark::State& state) {
  const MatrixXd tile = MatrixXd::Random(88, kBlockRows);
  MatrixXd sums = MatrixXd::Zero(88, 88);
  for (auto _ : state)
    dense().add_cross_products(tile.data(), tile.data(), kBlockRows, 88, sums.data());
  count_flops(state, 88.0 * 89 * kBlockRows);
}
BENCHMARK(dense_cross_products);

void design_cross_products(benchmark::State& state) {
  const Data data(kRows, state.range(0));
  for (auto _ : state) benchmark::DoNotOptimize(cross_products(data.design, Rows(kRows, nullptr)));
  state.range(0) ? count_bytes(state, data.bytes()) : count_flops(state, 82.0 * 83 * kRows);
}
BENCHMARK(design_cross_products)->ArgName("categorical")->Arg(0)->Arg(1);

// One Newton step's pass for a logistic model. Every pass but a few is without the Hessian.
void likelihood_pass(benchmark::State& state) {
  Data data(kRows, state.range(0));
  data.values.col(kPredictors) = (data.values.col(kPredictors).array() > 0).cast<double>();
  std::vector<Index> terms(kPredictors);
  std::iota(terms.begin(), terms.end(), 0);
  const Binomial family;
  const RowLikelihood likelihood(family, data.design, Rows(kRows, nullptr), terms,
                                 {data.design.columns.back(), {}, {}});
  const VectorXd point = 0.1 * VectorXd::Random(1 + data.design.layout->size());
  const HessianTerms covered = state.range(1) ? HessianTerms(terms) : std::nullopt;
  for (auto _ : state) benchmark::DoNotOptimize(likelihood(point, covered));
  // Three categorical terms share two bytes a row.
  count_bytes(state, state.range(0) ? (8.0 + 2 * 7) * kRows : data.bytes());
}
BENCHMARK(likelihood_pass)->ArgNames({"categorical", "hessian"})->ArgsProduct({{0, 1}, {0, 1}});

void monotone_sweep(benchmark::State& state) {
  const Index count = state.range(0) ? kRows : 1000;
  const Data data(count, false);
  const Rows rows(count, nullptr);
  const auto sample =
      state.range(0) ? row_sample(data.design, rows)
                     : gram_sample(data.design.layout, cross_products(data.design, rows), count);
  std::vector<Variable> variables;
  for (Index j = 0; j < kPredictors; ++j)
    variables.push_back({j, Shape::monotone, kEitherDirection});
  for (auto _ : state) {
    state.PauseTiming();
    const auto residual = sample->residual();
    Backfitter backfitter(*sample, *residual, variables, Variable{kPredictors, Shape::linear});
    state.ResumeTiming();
    for (int sweep = 0; sweep < 4; ++sweep) backfitter.sweep(backfitter.all_predictors());
  }
  // Per row and term: its band twice, and the residual three times.
  state.range(0) ? count_bytes(state, 4.0 * kPredictors * count * (2 * 28 + 24))
                 : count_flops(state, 4 * 2.0 * 100 * 101);
}
BENCHMARK(monotone_sweep)->ArgName("rows")->Arg(0)->Arg(1);

void summaries(benchmark::State& state) {
  const Data data(kRows, state.range(0));
  std::vector<SummaryRequest> requests;
  for (const Column& column : data.design.columns)
    requests.push_back({column, -1, {{1. / 3, 2. / 3}}});
  for (auto _ : state) benchmark::DoNotOptimize(summarise(requests, nullptr));
  count_bytes(state, (state.range(0) ? 1 : 2) * data.bytes());
}
BENCHMARK(summaries)->ArgName("categorical")->Arg(0)->Arg(1);

void encoding(benchmark::State& state) {
  const Data data(kRows, true);
  std::vector<std::int8_t> codes(kRows * kPredictors);
  std::vector<Encoding> encodings;
  for (Index j = 0; j < kPredictors; ++j) {
    encodings.push_back({data.design.columns[j], data.design.layout->basis(j).positions, false,
                         &codes[j * kRows], 1});
  }
  for (auto _ : state) benchmark::DoNotOptimize(encode(encodings));
  count_bytes(state, 9.0 * kRows * kPredictors);
}
BENCHMARK(encoding);

void prediction(benchmark::State& state) {
  const Data data(kRows, false);
  const std::vector<double> breaks = {-1, -0.3, 0.3, 1}, table(15, 0.5);
  std::vector<AppliedCurve> curves;
  for (const Column& column : data.design.columns)
    curves.push_back({column, breaks, table, 0, {}, {}});
  VectorXd sum = VectorXd::Zero(kRows);
  for (auto _ : state) add_curves(curves, sum.data());
  count_bytes(state, data.bytes());
}
BENCHMARK(prediction);

}  // namespace
}  // namespace nostra
