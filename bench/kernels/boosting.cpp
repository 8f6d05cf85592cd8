// The kernels of boosting: the passes between a pair's grid and the rows, and the weak fits.
#include "boost/smoothers.hpp"
#include "boost/surface_fits.hpp"
#include "design/sample.hpp"
#include "limits.hpp"

namespace nostra {
namespace {

constexpr Index kRows = 1 << 12, kPoints = 64, kKnots = 255;

PairAxis random_axis() {
  const VectorXd positions = (VectorXd::Random(kRows).array() + 1) * ((kPoints - 1) / 2.0);
  return {positions, 0, VectorXd::LinSpaced(kPoints, -1, 1)};
}

// Two axes with every row between points, which is the dearest case.
struct Plane {
  Plane() : ones(kRows, Lanes{} + 1) {
    for (const double value : VectorXd::Random(kRows).eval())
      residuals.push_back(Lanes{} + float(value));
    grid.sum(residuals, sums);
  }

  PairAxis first = random_axis(), second = random_axis();
  Grid grid{first, second};
  LaneRows ones, residuals;
  Table sums;
};

// A row's two cells and two fractions take this many bytes.
constexpr double kPlaceBytes = 12;

void pair_sums(benchmark::State& state) {
  Plane plane;
  for (auto _ : state) plane.grid.sum(plane.residuals, plane.sums);
  count_bytes(state, (kPlaceBytes + sizeof(Lanes)) * kRows);
}

void pair_step(benchmark::State& state) {
  Plane plane;
  LaneRows scores(kRows);
  for (auto _ : state) plane.grid.step(plane.sums, plane.ones, scores, plane.residuals);
  count_bytes(state, (kPlaceBytes + 3 * sizeof(Lanes)) * kRows);
}

void surface_fits(benchmark::State& state) {
  const Plane plane;
  const SurfaceFits fits(plane.grid, plane.ones, plane.ones[0], Detail::fine);
  Table best, room;
  for (auto _ : state) benchmark::DoNotOptimize(fits.propose(plane.sums, best, room));
  state.SetItemsProcessed(state.iterations() * plane.grid.size());
}

void smoother(benchmark::State& state, Resolution resolution) {
  const VectorXd values = VectorXd::Random(kRows), knots = VectorXd::LinSpaced(kKnots, -1, 1);
  std::vector<Basis> bases(1);
  bases[0].kind = Basis::Kind::spline;
  bases[0].spline = Spline(1, -1, 1, {knots.data(), kKnots});
  const Design design{std::make_shared<Layout>(std::move(bases)),
                      {{reinterpret_cast<const char*>(values.data()), kRows, sizeof(double)}}};
  const auto sample = row_sample(design, Rows(kRows, nullptr));
  const auto smoothers = make_smoothers(sample->moments(0), Shape::free, resolution, kRows);
  const VectorXd products = VectorXd::Random(kKnots);
  VectorXd c(kKnots);
  for (auto _ : state) smoothers.at(0)->fit(products.data(), c.data());
  state.SetItemsProcessed(state.iterations() * kKnots);
}

BENCHMARK(pair_sums);
BENCHMARK(pair_step);
BENCHMARK(surface_fits);
BENCHMARK_CAPTURE(smoother, curve, Resolution{Resolution::Kind::curve, 2.5});
BENCHMARK_CAPTURE(smoother, walk, Resolution{Resolution::Kind::walk, 16});
BENCHMARK_CAPTURE(smoother, step, Resolution{Resolution::Kind::step});

}  // namespace
}  // namespace nostra
