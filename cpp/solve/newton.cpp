#include "solve/newton.hpp"

#include "solve/description.hpp"

namespace nostra {
namespace {

// The next pass takes a new Hessian if a step gains more than this share of the one before.
constexpr double kSlowGain = 0.01;

// Until a first true Hessian is taken, the steps correct a guess of it, if factoring that is cheap.
// They do so while they shrink this fast, and until they gain this little.
constexpr Index kMostToGuess = 400;
constexpr double kSlowGuess = 0.2, kNearGain = 2e-4;

// Bounds rest on the Hessian, which is taken never to fall by more than this factor.
constexpr double kMostFlattening = 10;

// Below this gain, steps that no longer shrink are running off to infinity.
constexpr double kStalledGain = 1e-10;

constexpr int kMostHalvings = 40;

// A proof may make as many passes as these, however many rows there are.
constexpr double kLeastProofPasses = 150, kMostProofPasses = 1500;

}  // namespace

// Solves for one pattern of directions. Its loss is the objective over Newton's unit.
class Newton::Descent final : public Solver {
 public:
  // What the nodes of one proof share.
  struct Proof {
    double best;  // the loss to beat
    std::vector<Directed> terms;
    double pass_cost;
  };

  Descent(Newton& owner, const Stopping& stopping)
      : owner_(owner), stopping_(stopping), at_(owner.iterate_), factored_(owner.factored_) {}

  std::unique_ptr<Solver> clone() const override { return std::make_unique<Descent>(*this); }

  double loss() const override { return estimate_ ? estimate_->first : objective(at_); }

  VectorXd coefficients() const override {
    return estimate_ ? estimate_->second : owner_.coordinates_.point(at_.unknowns);
  }

  bool solve(std::span<const int> directions, double, double& budget) override {
    estimate_.reset();
    progress_.converged = false;
    bool feasible = owner_.coordinates_.is_feasible(at_.unknowns, directions);
    double last_gain = INFINITY;
    for (Index steps = 0, stalls = 0; steps < stopping_.max_sweeps && budget > 0; ++steps) {
      const std::shared_ptr<Quadratic> step = model();
      step->solve(directions, INFINITY, budget);
      factored_ = step;
      const double gain = -step->loss();
      if (proof && settles_node(*step, feasible, steps == 0)) return true;
      const bool is_fresh = at_.curvature->taken_at == at_.unknowns;
      const bool is_slow = is_guessing() ? gain > kSlowGuess * last_gain || gain < kNearGain
                                         : gain > kSlowGain * last_gain;
      stalls += is_fresh && gain < kStalledGain && gain > 0.1 * last_gain;
      if (feasible && (2 * gain <= std::pow(stopping_.tolerance, 2) || stalls > 2)) {
        finish(step->solution(), gain);
        return progress_.converged = true;
      }
      ++progress_.sweeps;
      const Index passes = owner_.passes_;
      if (!feasible) {
        enter(step->solution());
      } else if (!advance(step->solution(), gain, is_slow && !is_fresh)) {
        // Only a fresh Hessian shows that nothing is left to gain.
        if (is_fresh) return progress_.converged = gain < kStalledGain;
        move_to(owner_.evaluate(at_.unknowns, nullptr));
      }
      if (proof) budget -= proof->pass_cost * (owner_.passes_ - passes);
      last_gain = feasible ? gain : INFINITY;
      feasible = true;
    }
    return false;
  }

  // The step from the iterate, not yet solved.
  std::unique_ptr<Quadratic> model() const {
    std::unique_ptr<Quadratic> model;
    const MatrixXd& precision = owner_.precision_;
    if (factored_) {
      model = factored_->copy();
    } else {
      MatrixXd curvature = at_.curvature->hessian;
      if (precision.size() > 0) curvature += precision;
      curvature /= owner_.unit_;
      model =
          make_quadratic(owner_.coordinates_, std::move(curvature), owner_.lasso_ / owner_.unit_);
    }
    VectorXd gradient = at_.gradient;
    if (precision.size() > 0) gradient += times(precision, at_.unknowns);
    model->aim(at_.unknowns, gradient / owner_.unit_);
    return model;
  }

  // Makes this the owner's fit.
  Progress commit() const {
    owner_.iterate_ = at_, owner_.factored_ = factored_;
    return progress_;
  }

  std::shared_ptr<Proof> proof;

 private:
  double objective(const Iterate& at) const {
    double sum = at.loss;
    if (owner_.precision_.size() > 0)
      sum += at.unknowns.dot(times(owner_.precision_, at.unknowns)) / 2;
    if (owner_.lasso_ > 0) sum += owner_.lasso_ * sum_of_weights(owner_.coordinates_, at.unknowns);
    return sum / owner_.unit_;
  }

  // Whether a node of the proof needs no more passes: it cannot beat the best fit, or it may, but
  // has to be branched on anyway. A node that starts outside its constraints starts from the
  // optimum of a node above it.
  bool settles_node(const Quadratic& step, bool feasible, bool is_first) {
    // A row's curvature changes by at most about the exponential of the change in its score.
    const double moved = owner_.coordinates_.reach(step.solution() - at_.curvature->taken_at);
    const double flattening = std::min(std::exp(moved), kMostFlattening);
    const double here = objective(at_), change = step.loss();
    const double bound = here + (feasible ? change * flattening : change / flattening);
    VectorXd point = step.coefficients();
    const bool is_leaf = std::all_of(proof->terms.begin(), proof->terms.end(), [&](auto& term) {
      return !term.open || term.is_monotone(point);
    });
    if (bound >= proof->best - kEqualLoss) {
      estimate_.emplace(INFINITY, std::move(point));
    } else if (!feasible && is_first && !is_leaf && here + change < proof->best - kEqualLoss) {
      estimate_.emplace(here + change, std::move(point));
    }
    return estimate_.has_value();
  }

  bool is_guessing() const {
    return at_.curvature->is_guess && at_.unknowns.size() <= kMostToGuess;
  }

  // The update of Broyden, Fletcher, Goldfarb and Shanno. The first step also sets the scale.
  void correct_guess(Iterate& next) const {
    const VectorXd step = next.unknowns - at_.unknowns, turn = next.gradient - at_.gradient;
    const VectorXd guessed_turn = times(at_.curvature->hessian, step);
    const double found = step.dot(turn), guessed = step.dot(guessed_turn);
    if (!(found > 1e-3 * guessed && guessed > 0)) return;
    auto corrected = std::make_shared<Iterate::Curvature>(*at_.curvature);
    corrected->hessian -= guessed_turn * (guessed_turn.transpose() / guessed);
    if (at_.last_step.size() == 0) corrected->hessian *= found / guessed;
    corrected->hessian += turn * (turn.transpose() / found);
    next.curvature = std::move(corrected);
  }

  void move_to(Iterate next) {
    if (next.curvature == at_.curvature && is_guessing()) correct_guess(next);
    if (next.curvature != at_.curvature) factored_.reset();
    next.last_step = next.unknowns == at_.unknowns ? at_.last_step : next.unknowns - at_.unknowns;
    at_ = std::move(next);
  }

  // A last step so short that the quadratic is exact needs no pass. A longer one is not taken.
  void finish(const VectorXd& solution, double gain) {
    if (gain < kEqualLoss) {
      const VectorXd step = solution - at_.unknowns, bend = times(at_.curvature->hessian, step);
      at_.loss += step.dot(at_.gradient + bend / 2);
      at_.gradient += bend;
      at_.unknowns = solution;
    }
    if (!proof) return;
    const VectorXd point = coefficients();
    const auto holds = [&](const Directed& term) { return !term.open || term.is_monotone(point); };
    if (std::all_of(proof->terms.begin(), proof->terms.end(), holds))
      proof->best = std::min(proof->best, loss());
  }

  // Steps inside the constraints. The loss may rise, but if it soars the terms start again at 0.
  void enter(VectorXd solution) {
    Iterate next = owner_.evaluate(solution, &at_);
    if (!(objective(next) < objective(at_) + 1)) {
      const Index constants = owner_.coordinates_.constants();
      solution.setZero().head(constants) = at_.unknowns.head(constants);
      next = owner_.evaluate(solution, nullptr);
    }
    move_to(std::move(next));
  }

  // Goes as far towards the solution as lowers the objective. Returns false if no step does.
  bool advance(const VectorXd& solution, double gain, bool with_hessian) {
    const double here = objective(at_), rounding = 1e-13 * (1 + std::abs(here));
    double share = 1;
    for (int halving = 0; halving < kMostHalvings; ++halving) {
      const VectorXd trial = (1 - share) * at_.unknowns + share * solution;
      Iterate next = owner_.evaluate(trial, with_hessian || halving > 0 ? nullptr : &at_);
      const double fall = here - objective(next);
      if (fall + rounding >= 0.1 * share * gain) return move_to(std::move(next)), true;
      share *= fall > -10 * share * gain ? 0.5 : 0.125;
    }
    return false;
  }

  Newton& owner_;
  Stopping stopping_;
  Iterate at_;
  std::shared_ptr<const Quadratic> factored_;
  std::optional<std::pair<double, VectorXd>> estimate_;  // the loss and point of a settled node
  Progress progress_;
};

Newton::Newton(Likelihood likelihood, const Sample& sample, const Family& family,
               std::span<const Variable> variables, const VectorXd& start)
    : likelihood_(std::move(likelihood)), coordinates_(sample, family, variables) {
  const Index constants = coordinates_.constants();
  if (start.size() < constants || start.size() > coordinates_.size())
    throw std::invalid_argument("the start does not fit the family and the variables");
  VectorXd unknowns = VectorXd::Zero(coordinates_.size());
  unknowns.head(start.size()) = start;
  if (start.size() == constants && sample.gram()) {
    // Without terms the working weights hardly differ, so the sample's cross-products will do.
    const Derivatives first = likelihood_(coordinates_.point(unknowns), std::vector<Index>());
    ++passes_;
    const VectorXd nowhere = VectorXd::Constant(unknowns.size(), 1e3);
    iterate_ = {unknowns,
                coordinates_.gradient(first.gradient),
                first.loss,
                std::make_shared<Iterate::Curvature>(
                    Iterate::Curvature{coordinates_.even_hessian(first.hessian), nowhere,
                                       first.expected_variance, first.observed_variance, true}),
                {}};
  } else {
    iterate_ = evaluate(unknowns, nullptr);
  }
  unit_ = iterate_.curvature->hessian(0, 0);
  if (!std::isfinite(iterate_.loss) || !(unit_ > 0))
    throw std::invalid_argument("the likelihood is not finite at the start");
}

// The Hessian is taken anew unless there is an iterate to have it from.
Iterate Newton::evaluate(const VectorXd& unknowns, const Iterate* hessian_from) {
  const HessianTerms terms = hessian_from ? HessianTerms() : coordinates_.terms();
  const Derivatives found = likelihood_(coordinates_.point(unknowns), terms);
  ++passes_, hessian_passes_ += !hessian_from;
  Iterate at{unknowns, coordinates_.gradient(found.gradient), found.loss, nullptr, {}};
  at.curvature = hessian_from ? hessian_from->curvature
                              : std::make_shared<Iterate::Curvature>(Iterate::Curvature{
                                    coordinates_.hessian(found.hessian), unknowns,
                                    found.expected_variance, found.observed_variance});
  return at;
}

void Newton::set_objective(MatrixXd precision, Penalty penalty) {
  const Index size = coordinates_.size();
  if (precision.size() > 0 && (precision.rows() != size || precision.cols() != size))
    throw std::invalid_argument("the precision does not fit the unknowns");
  const double total = coordinates_.sample().total_weight();
  if (penalty.ridge > 0) {
    if (precision.size() == 0) precision.setZero(size, size);
    for (const Coordinates::Block& block : coordinates_.blocks()) {
      precision.block(block.start, block.start, block.size(), block.size()) +=
          total * penalty.ridge * block.covariances();
    }
  }
  precision_ = std::move(precision);
  lasso_ = total * penalty.lasso;
  factored_.reset();
}

Progress Newton::relax(const Stopping& stopping) {
  Descent descent(*this, stopping);
  double budget = INFINITY;
  descent.solve(std::vector(coordinates_.blocks().size(), kUnconstrained), INFINITY, budget);
  return descent.commit();
}

void Newton::refresh(double tolerance) {
  const VectorXd moved = iterate_.unknowns - iterate_.curvature->taken_at;
  if (moved.dot(times(iterate_.curvature->hessian, moved)) <= unit_ * tolerance * tolerance) return;
  const VectorXd last_step = iterate_.last_step;
  iterate_ = evaluate(iterate_.unknowns, nullptr);
  iterate_.last_step = last_step;
  factored_.reset();
}

Optimum Newton::optimise(Search search, const Stopping& stopping) {
  Optimum optimum;
  const auto add = [&](const Progress& progress) {
    optimum.progress = {optimum.progress.sweeps + progress.sweeps, progress.converged};
  };
  const auto has_choices = [&] {
    const auto& blocks = coordinates_.blocks();
    return std::any_of(blocks.begin(), blocks.end(),
                       [](auto& block) { return block.variable.direction == kEitherDirection; });
  }();
  if (has_choices) add(relax({1e-2, stopping.max_sweeps}));

  // Directions are flipped on the quadratic, which costs no pass; the pattern is then solved for.
  double best = INFINITY, budget = INFINITY;
  std::vector<Directed> terms = coordinates_.directed(iterate_.unknowns);
  for (std::vector<int> pattern;;) {
    Descent descent(*this, stopping);
    DirectionSearch flips(terms, descent.model());
    if (has_choices) flips.solve_first_pattern(), flips.flip(kFlipBudget);
    if (best < INFINITY && flips.pattern() == pattern) break;
    pattern = flips.pattern();
    descent.solve(pattern, INFINITY, budget);
    if (best < INFINITY && !(descent.loss() < best - kEqualLoss)) break;
    best = descent.loss();
    add(descent.commit());
    for (std::size_t b = 0; b < terms.size(); ++b) terms[b].direction = pattern[b];
    if (!has_choices) break;
  }
  optimum.proven = optimum.progress.converged && !has_choices;
  if (!optimum.progress.converged || !has_choices || search == Search::local) return optimum;

  auto descent = std::make_unique<Descent>(*this, stopping);
  const double operations = coordinates_.sample().total_weight() * (terms.size() + 10);
  descent->proof = std::make_shared<Descent::Proof>(Descent::Proof{
      best, terms,
      std::clamp(operations, kProofBudget / kMostProofPasses, kProofBudget / kLeastProofPasses)});
  DirectionSearch proof(terms, std::move(descent));
  optimum.proven = proof.prove(search == Search::exact ? INFINITY : 2 * kProofBudget);
  if (proof.best().loss() < best) add(static_cast<const Descent&>(proof.best()).commit());
  return optimum;
}

VectorXd Newton::runaway() const {
  VectorXd spreads = VectorXd::Zero(coordinates_.blocks().size());
  const VectorXd& step = iterate_.last_step;
  if (step.size() == 0) return spreads;
  const VectorXd point = coordinates_.point(step);
  for (Index b = 0; b < spreads.size(); ++b) {
    const Coordinates::Block& block = coordinates_.blocks()[b];
    spreads[b] = std::sqrt(block.unknowns.moments->variance(&point[block.place]));
  }
  // Collinear terms may drift too, but their sum does not move.
  double moved = 0;
  for (Index k = 0; k < coordinates_.outputs(); ++k) {
    const Index size = coordinates_.sample().layout().size();
    const VectorXd c = point.segment(coordinates_.constants() + k * size, size);
    moved += sum_of_terms(coordinates_.sample(), c)->variance();
  }
  const double curvature = step.dot(times(iterate_.curvature->hessian, step)) / unit_;
  return moved > 1e-10 && curvature < 1e-4 * moved ? spreads : spreads.setZero();
}

MatrixXd pulls(const Sample& sample, const Family& family, std::span<const Variable> variables,
               const VectorXd& gradient) {
  const Coordinates coordinates(sample, family, variables);
  if (gradient.size() != family.parameters() + family.outputs() * sample.layout().size())
    throw std::invalid_argument("the gradient does not fit the layout");
  MatrixXd result(family.outputs(), variables.size());
  double* next = result.data();
  for (const Coordinates::Block& block : coordinates.blocks()) {
    const Moments& own = *block.unknowns.moments;
    const VectorXd products =
        (gradient[block.output] * own.means() - gradient.segment(block.place, own.size())) /
        sample.total_weight();
    VectorXd nearest(own.size());
    make_projection(own, block.variable.shape)
        ->project(products.data(), block.variable.direction, nearest.data());
    *next++ = std::sqrt(std::max(nearest.dot(products), 0.0));
  }
  return result.transpose();
}

}  // namespace nostra
