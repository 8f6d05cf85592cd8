// COSA's kernels, on a table that fits the cache, and the whole path.
#include <cmath>
#include <numeric>
#include <random>

#include "cosa/importance.hpp"
#include "cosa/path.hpp"
#include "cosa/weights.hpp"
#include "limits.hpp"

namespace nostra::cosa {
namespace {

Objects random_objects(Index count, Index width, AttributeKind kind, double missing_share = 0) {
  std::mt19937 random(0);
  std::normal_distribution<double> normal;
  std::bernoulli_distribution is_missing(missing_share);
  std::vector<double> values(count * width);
  for (double& value : values) {
    value = normal(random);
    if (kind == AttributeKind::categorical) value = std::round(value);
    if (kind == AttributeKind::sparse && value < 1) value = 0;
    if (is_missing(random)) value = NAN;
  }
  std::vector<const double*> rows(count);
  for (Index i = 0; i < count; ++i) rows[i] = &values[i * width];
  const std::vector<std::int8_t> kinds(width, static_cast<std::int8_t>(kind));
  const std::vector<double> parameters(width, 1.5);
  return Objects(rows, {kinds, parameters});
}

template <class T>
void cosa_pairs(benchmark::State& state) {
  const auto kind = static_cast<AttributeKind>(state.range(0));
  const Objects objects = random_objects(40, 2048, kind, state.range(1) / 100.0);
  std::vector<Pair> pairs;
  for (int second = 8; second < objects.size(); ++second) {
    for (int first = 0; first < 8; ++first) pairs.push_back({first, second});
  }
  for (auto _ : state) benchmark::DoNotOptimize(measure<T>(objects, {0.5, false}, pairs));
  // Of a complete numeric attribute, with a fused multiply-add as two.
  const double flops_per_term = sizeof(T) == sizeof(float) ? 26 : 39;
  count_flops(state, flops_per_term * std::ssize(pairs) * objects.width(),
              sizeof(T) == sizeof(float));
}

void kinds_and_missing_shares(benchmark::internal::Benchmark* cases) {
  cases->ArgNames({"kind", "missing_percent"})->ArgsProduct({{0, 1, 2, 3}, {0, 10}});
}
BENCHMARK(cosa_pairs<float>)->Apply(kinds_and_missing_shares);
BENCHMARK(cosa_pairs<double>)->Apply(kinds_and_missing_shares);

void cosa_weights(benchmark::State& state) {
  const int count = static_cast<int>(state.range(0));
  Objects objects = random_objects(count + 1, 2048, AttributeKind::numeric);
  std::vector<int> neighbors(count);
  std::iota(neighbors.begin(), neighbors.end(), 1);
  const WeightRule rule(count, 0.2);
  for (auto _ : state) rule.update(objects, 0, neighbors);
  // Distances, comparators, and an exponential with its normalisation.
  count_flops(state, (2.0 * (count + std::ssize(median_network(count))) + 34) * objects.width());
}
BENCHMARK(cosa_weights)->ArgName("neighbors")->Arg(6)->Arg(15)->Arg(70);

void cosa_importance(benchmark::State& state) {
  constexpr Index kObjects = 40, kAttributes = 1024;
  std::mt19937 random(0);
  std::vector<double> values(kAttributes * kObjects), importances(kAttributes);
  std::vector<Index> objects(values.size());
  for (Index start = 0; start < std::ssize(values); start += kObjects) {
    std::iota(values.data() + start, values.data() + start + kObjects, 0.0);
    std::iota(objects.data() + start, objects.data() + start + kObjects, 0);
    std::shuffle(objects.data() + start, objects.data() + start + kObjects, random);
  }
  const std::vector<double> ranges(kAttributes, kObjects / 2);
  bool categorical[kAttributes] = {}, members[kObjects] = {};
  std::fill_n(members, kObjects / 2, true);
  const SortedColumns columns = {kObjects, values, objects, ranges, categorical};
  for (auto _ : state) measure_importance(columns, members, importances.data());
  count_bytes(state, values.size() * (sizeof(double) + sizeof(Index)));
}
BENCHMARK(cosa_importance);

// An item is one attribute of one pair, counted once for the whole path.
void cosa_path(benchmark::State& state) {
  const Index count = state.range(0), width = state.range(1);
  const Settings settings = {.neighbor_count = static_cast<int>(std::sqrt(count))};
  std::vector<double> distances(count * count);
  for (auto _ : state) {
    state.PauseTiming();
    Objects objects = random_objects(count, width, AttributeKind::numeric);
    state.ResumeTiming();
    run_path(objects, settings, distances.data());
  }
  state.SetItemsProcessed(state.iterations() * count * (count - 1) / 2 * width);
}
BENCHMARK(cosa_path)->Args({38, 1550})->Args({250, 10000})->UseRealTime();

}  // namespace
}  // namespace nostra::cosa
