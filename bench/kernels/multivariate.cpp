// The solver of principal components, from cross-products and from rows, with its products counted.
#include "design/cross_products.hpp"
#include "limits.hpp"
#include "multivariate/homogeneity.hpp"

namespace nostra {
namespace {

constexpr Index kVariables = 25, kTraits = 5;

// Ratings of five traits, each with five items.
struct Ratings {
  Ratings(Index rows, Index categories) : codes(rows, kVariables) {
    const MatrixXd traits = MatrixXd::Random(rows, kTraits);
    Basis steps;
    steps.kind = Basis::Kind::steps;
    for (Index k = 0; k < categories; ++k) steps.positions.push_back(k);
    design.layout = std::make_shared<Layout>(std::vector<Basis>(kVariables, steps));
    for (Index j = 0; j < kVariables; ++j) {
      const VectorXd sum = traits.col(j % kTraits) + VectorXd::Random(rows);
      codes.col(j) = ((sum.array() + 2) * (0.2499 * categories)).floor();
      design.columns.push_back({reinterpret_cast<const char*>(&codes(0, j)), rows, sizeof(double)});
    }
  }

  MatrixXd codes;
  Design design;
};

std::vector<Item> items(Shape shape, bool multiple) {
  std::vector<Item> all;
  for (Index j = 0; j < kVariables; ++j) all.push_back({{j, shape, kEitherDirection}, 1, multiple});
  return all;
}

// One start. A step multiplies the cross-products by a vector per dimension.
void ordinal_components(benchmark::State& state) {
  const Ratings data(2500, 6);
  const auto sample =
      gram_sample(data.design.layout, cross_products(data.design, Rows(2500, nullptr)), 2500);
  const std::vector<Item> ordinal = items(Shape::monotone, false);
  Index steps = 0;
  for (auto _ : state)
    steps = fit_homogeneity(*sample, *sample, ordinal, {.dimensions = kTraits}).steps;
  count_flops(state, 2.0 * sample->gram()->size() * kTraits * steps);
}
BENCHMARK(ordinal_components);

// The pass over the rows, and the eigenproblem.
void multiple_correspondence(benchmark::State& state) {
  constexpr Index rows = 300'000;
  const Ratings data(rows, 7);
  const std::vector<Item> nominal = items(Shape::free, true);
  for (auto _ : state) {
    const auto sample =
        gram_sample(data.design.layout, cross_products(data.design, Rows(rows, nullptr)), rows);
    benchmark::DoNotOptimize(fit_homogeneity(*sample, *sample, nominal, {.dimensions = kTraits}));
  }
  count_bytes(state, 8.0 * data.codes.size());
}
BENCHMARK(multiple_correspondence);

// One product of the eigenproblem with 25,000 categories, which comes from the rows.
void products_of_many_categories(benchmark::State& state) {
  constexpr Index rows = 300'000;
  const Ratings data(rows, 1000);
  const auto sample = row_sample(data.design, Rows(rows, nullptr));
  const Answers answers(*sample, *sample, 1);
  const VectorXd c = VectorXd::Random(answers.size());
  VectorXd products(answers.size());
  for (auto _ : state) answers.products(c.data(), products.data());
  // Per row and variable: its code twice. The sum stays in the cache.
  count_bytes(state, 2 * 4.0 * data.codes.size());
}
BENCHMARK(products_of_many_categories);

}  // namespace
}  // namespace nostra
