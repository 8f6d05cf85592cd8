#include "multivariate/ascent.hpp"

#include "support/interrupt.hpp"

namespace nostra {
namespace {

// After this many steps that gain nothing, only rounding is left to change.
constexpr Index kIdleSteps = 100;

}  // namespace

Axes principal_axes(const Answers& answers, const Features& features, const MatrixXd& guess,
                    Index further, double tolerance) {
  VectorXd products(answers.size());
  const LinearMap correlate = [&](const double* shares, double* out) {
    answers.products(features.combine(shares).data(), products.data());
    features.load(products.data(), out);
  };
  Axes axes{leading_eigenpairs(correlate, guess, further, tolerance),
            MatrixXd::Zero(answers.size(), guess.cols()), VectorXd::Zero(guess.cols())};
  VectorXd& values = axes.pairs.values;
  values = (values.array() > kRankTolerance * std::max(values[0], 1e-3)).select(values, 0);
  for (Index d = 0; d < guess.cols() && values[d] > 0; ++d) {
    const VectorXd c = features.combine(&axes.pairs.vectors(0, d)) / std::sqrt(values[d]);
    answers.products(c.data(), &axes.products(0, d));
    axes.centres[d] = answers.centre(c.data());
  }
  return axes;
}

Ascent::Ascent(const Answers& answers, std::span<const Item> items, bool passive, Index dimensions)
    : answers_(answers),
      features_(answers, items, passive),
      metric_(VectorXd::Zero(answers.size())),
      now_{MatrixXd(answers.size(), dimensions), MatrixXd(features_.size(), dimensions)} {
  const Layout& layout = answers.sample().layout();
  for (const Item& item : items) {
    const Index offset = layout.offset(item.variable.term), size = layout.size(item.variable.term);
    const auto squares = answers.squares().segment(offset, size).array();
    metric_.segment(offset, size) = (squares > kNoiseSquare).select(item.weight / squares, 0);
    total_weight_ += item.weight;
  }
}

void Ascent::start_at(const MatrixXd& products) {
  now_.products = products;
  load(now_);
}

void Ascent::start_at_random(Noise& noise) {
  features_.randomise(noise);
  noise.fill(now_.loadings.data(), now_.loadings.size());
  score(now_);
}

void Ascent::load(State& state) const {
  for (Index d = 0; d < state.products.cols(); ++d)
    features_.load(&state.products(0, d), &state.loadings(0, d));
}

// Moves to the best scores for the state's loadings L, and returns the merit of the two. The scores
// are Z = features times L, made orthonormal by the inverse root of Z'Z, which turns them least.
double Ascent::score(State& state) const {
  const MatrixXd given = state.loadings;
  for (Index d = 0; d < given.cols(); ++d)
    answers_.products(features_.combine(&given(0, d)).data(), &state.products(0, d));
  load(state);
  const Eigenpairs pairs = all_eigenpairs(given.transpose() * state.loadings);
  const Eigen::ArrayXd roots = pairs.values.array().max(0.0).sqrt();
  const VectorXd inverses = (roots > 1e-7 * roots.maxCoeff()).select(roots.inverse(), 0);
  const MatrixXd whitening = pairs.vectors * inverses.asDiagonal() * pairs.vectors.transpose();
  state.products *= whitening;
  state.loadings *= whitening;
  return 2 * roots.sum() - given.squaredNorm();
}

// The inner product of the moves from two states to a third, per variable.
double Ascent::alignment(const State& from_a, const State& from_b, const State& to) const {
  const auto paired = [&](MatrixXd State::* part) {
    return (to.*part - from_a.*part).cwiseProduct(to.*part - from_b.*part);
  };
  return ((metric_.asDiagonal() * paired(&State::products)).sum() +
          paired(&State::loadings).sum()) /
         total_weight_;
}

// Nesterov's momentum, dropped whenever it overshoots (O'Donoghue and Candès 2015). A step without
// it never lowers the merit.
bool Ascent::climb(double tolerance, Index max_steps) {
  State before = now_, ahead = now_, next;
  double record = merit_;
  for (Index run = 0, last_gain = steps_; steps_ < max_steps;) {
    check_interrupt();
    ++steps_;
    const double momentum = run / (run + 3.0);
    ahead.products = now_.products + momentum * (now_.products - before.products);
    ahead.loadings = now_.loadings + momentum * (now_.loadings - before.loadings);
    features_.aim(ahead.products, ahead.loadings);
    next = ahead;
    load(next);
    const double reached = score(next);
    const bool overshot =
        reached < merit_ - 1e-13 * total_weight_ || alignment(ahead, now_, next) < 0;
    const double squared_change = alignment(ahead, ahead, next);
    run = overshot ? 0 : run + 1;
    merit_ = reached;
    std::swap(before, now_);
    std::swap(now_, next);
    if (reached > record + 1e-14 * total_weight_) record = reached, last_gain = steps_;
    if (squared_change <= tolerance * tolerance || steps_ > last_gain + kIdleSteps) return true;
  }
  return false;
}

}  // namespace nostra
