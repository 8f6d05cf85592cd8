#include "solve/description.hpp"

#include "scaling/completion.hpp"

namespace nostra {
namespace {

// A term with a smaller standard deviation, on a response with 1, is rounding error.
constexpr double kVanished = 1e-13;

// Whether a term can be said to rise or fall. Any two categories lie on a line.
bool has_sign(const Basis& basis) { return basis.ordered || basis.positions.size() == 2; }

}  // namespace

VectorXd signed_weights(const Sample& sample, std::span<const Variable> variables,
                        const VectorXd& c) {
  VectorXd weights(variables.size());
  for (Index v = 0; v < weights.size(); ++v) {
    const Moments& own = sample.moments(variables[v].term);
    const double* term = &c[sample.layout().offset(variables[v].term)];
    const double weight = std::sqrt(own.variance(term));
    const bool falls =
        has_sign(own.basis()) && own.covariance(own.line().data(), term) < -1e-12 * weight;
    weights[v] = weight < kVanished ? 0 : falls || variables[v].direction == -1 ? -weight : weight;
  }
  return weights;
}

std::vector<Index> degrees_of_freedom(const Sample& sample, std::span<const Variable> variables,
                                      const VectorXd& c) {
  std::vector<Index> df;
  for (const auto [term, shape, direction] : variables) {
    const Moments& own = sample.moments(term);
    const double* coefficients = &c[sample.layout().offset(term)];
    const bool has_vanished = std::sqrt(own.variance(coefficients)) < kVanished;
    df.push_back(has_vanished ? 0 : degrees_of_freedom(own, shape, coefficients));
  }
  return df;
}

void standardise(const Sample& sample, std::span<const Variable> variables, const VectorXd& weights,
                 VectorXd& c) {
  VectorXd result = VectorXd::Zero(c.size());
  for (Index v = 0; v < weights.size(); ++v) {
    const Moments& own = sample.moments(variables[v].term);
    const Index offset = sample.layout().offset(variables[v].term);
    auto transformation = result.segment(offset, own.size());
    if (weights[v] != 0) {
      transformation = c.segment(offset, own.size()) / weights[v];
    } else if (has_sign(own.basis())) {
      transformation = own.line();
      complete(own, Shape::linear, transformation.data());
    }
  }
  c = std::move(result);
}

Description describe(const Sample& sample, std::span<const Variable> variables, const VectorXd& c,
                     const VectorXd& target) {
  Description result;
  result.weights = signed_weights(sample, variables, c);
  result.df = degrees_of_freedom(sample, variables, c);
  result.transformations = c;
  standardise(sample, variables, result.weights, result.transformations);
  result.originals = VectorXd::Zero(c.size());
  result.correlations.resize(variables.size());
  const std::unique_ptr<Residual> residual = sum_of_terms(sample, target);
  const double spread = std::sqrt(residual->variance());
  VectorXd products;
  for (Index v = 0; v < result.weights.size(); ++v) {
    const auto [term, shape, direction] = variables[v];
    const Moments& own = sample.moments(term);
    const Index offset = sample.layout().offset(term);
    const auto transformation = result.transformations.segment(offset, own.size());
    result.originals.segment(offset, own.size()) = own.original();
    products.resize(own.size());
    residual->products(term, products.data());
    result.correlations[v] = spread > 0 ? transformation.dot(products) / spread : 0;
    result.most_df.push_back(degrees_of_freedom(own, shape, nullptr));
  }
  return result;
}

}  // namespace nostra
