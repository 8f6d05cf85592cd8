#include "boost/pair_booster.hpp"

#include <algorithm>

#include "boost/pair_tuning.hpp"
#include "support/interrupt.hpp"

namespace nostra {

PairBooster::PairBooster(const PairProblem& problem, std::span<const PairFold> folds,
                         std::span<const Pair> pairs, bool screens)
    : problem_(problem), folds_(folds), screens_(screens) {
  const LaneRows zeros(problem.y.size());
  outputs_.assign(boosted_outputs(problem.family), Output{zeros, zeros, zeros, Lanes{}});
  for (const Pair& pair : pairs) {
    for (Index output = 0; output < std::ssize(outputs_); ++output)
      terms_.push_back({pair, output});
  }
}

Grid PairBooster::grid_of(const Term& term) const {
  return {problem_.axes[term.pair.first], problem_.axes[term.pair.second]};
}

ArrayXXd PairBooster::scores(Index lane) const {
  ArrayXXd result = folds_[lane].scores;
  for (Index k = 0; k < result.cols(); ++k) {
    for (Index i = 0; i < result.rows(); ++i) result(i, k) += outputs_[k].change[i][lane];
  }
  return result;
}

// The curvatures change slowly, and the weak fits are built on them. So they are renewed only when
// the pairs are screened.
ArrayXd PairBooster::refresh() {
  is_screening_due_ = sweeps_ >= next_screening_;
  ArrayXd losses = ArrayXd::Zero(problem_.y.size());
  for (Index lane = 0; lane < std::ssize(folds_); ++lane) {
    const PairFold& fold = folds_[lane];
    const Working at = linearise(problem_.family, {problem_.y, scores(lane), problem_.thresholds});
    losses += fold.held_out * at.loss;
    for (Index k = 0; k < std::ssize(outputs_); ++k) {
      Output& own = outputs_[k];
      for (Index i = 0; i < losses.size(); ++i)
        own.residuals[i][lane] = fold.training[i] * at.residuals(i, k);
      if (!is_screening_due_) continue;
      for (Index i = 0; i < losses.size(); ++i)
        own.curvatures[i][lane] = fold.training[i] * caution() * at.curvatures(i, k);
      own.row_weight[lane] =
          caution() * (fold.training * at.curvatures.col(k)).sum() / fold.training.sum();
    }
  }
  return losses;
}

void PairBooster::prepare(Term& term) {
  const Output& own = outputs_[term.output];
  term.fits.emplace(grid_of(term), own.curvatures, own.row_weight + 1e-6f, problem_.detail);
}

// Leaves the residuals' sums in sums_, and each fold's best fit to them in proposal_.
void PairBooster::propose(Term& term) {
  check_interrupt();
  grid_of(term).sum(outputs_[term.output].residuals, sums_);
  term.merit = term.fits->propose(sums_, proposal_, room_);
}

void PairBooster::accept(Term& term, LaneMask folds) {
  const Lanes rate = folds ? Lanes{} + tuning::kPairRate * caution() : 0;
  term.table.resize(proposal_.size());
  for (std::size_t c = 0; c < proposal_.size(); ++c) term.table[c] += proposal_[c] *= rate;
  term.gain += term.fits->gain(sums_, proposal_);
  Output& own = outputs_[term.output];
  grid_of(term).step(proposal_, own.curvatures, own.change, own.residuals);
}

// Weak pairs show only once the strong ones are fitted, so this is done now and then.
void PairBooster::screen() {
  for (Term& term : terms_) {
    prepare(term);
    propose(term);
    if (!any(term.is_listed)) term.fits.reset();  // all the pairs' fits may not fit in memory
    term.is_listed = Lanes{} + float(!screens_) > 0;
  }
  for (Index lane = 0; lane < std::ssize(folds_); ++lane) list_best(lane);
  listed_.clear();
  for (Term& term : terms_) {
    if (!any(term.is_listed)) term.fits.reset();
    if (any(term.is_listed) && !term.fits) prepare(term);
    if (term.fits) listed_.push_back(&term);
  }
  next_screening_ = std::max<Index>(tuning::kScreeningRatio * sweeps_, tuning::kFirstScreening);
  is_screening_due_ = false;
}

void PairBooster::list_best(Index lane) {
  std::vector<Term*> order;
  for (Term& term : terms_) {
    if (!term.is_listed[lane]) order.push_back(&term);
  }
  std::ranges::stable_sort(order, std::greater(), [&](Term* term) { return term->merit[lane]; });
  order.resize(std::min<std::size_t>(order.size(), tuning::kShortlist * outputs_.size()));
  for (Term* term : order) term->is_listed[lane] = -1;
}

void PairBooster::sweep() {
  if (is_screening_due_) screen();
  Lanes bar = {};
  for (const Term* term : listed_)
    bar = (term->is_listed & (term->merit > bar)) ? term->merit : bar;
  bar *= tuning::kPairMeritShare;
  std::ranges::stable_sort(listed_, std::greater(), [](Term* term) { return total(term->merit); });
  for (Term* term : listed_) {
    // A merit seldom rises, so a term that was far below the bar is not looked at.
    if (!any(term->is_listed & (term->merit > bar * tuning::kStaleShare))) continue;
    propose(*term);
    if (const LaneMask folds = term->is_listed & (term->merit > bar); any(folds))
      accept(*term, folds);
  }
  ++sweeps_;
}

void PairBooster::keep() {
  for (Term& term : terms_) term.kept = term.table, term.kept_gain = term.gain;
}

Lanes PairBooster::gain(Index pair) const {
  Lanes sum = {};
  for (std::size_t k = 0; k < outputs_.size(); ++k)
    sum += terms_[pair * outputs_.size() + k].kept_gain;
  return sum;
}

MatrixXd PairBooster::table(Index pair, Index output) const {
  const Term& term = terms_[pair * outputs_.size() + output];
  const Grid grid = grid_of(term);
  MatrixXd sum = MatrixXd::Zero(grid.first.size, grid.second.size);
  for (Index c = 0; c < std::ssize(term.kept); ++c)
    sum(c / sum.cols(), c % sum.cols()) = total(term.kept[c]);
  return sum;
}

void PairBooster::clear() {
  for (Output& own : outputs_) std::ranges::fill(own.change, Lanes{});
}

void PairBooster::include(Index pair, LaneMask folds) {
  for (std::size_t k = 0; k < outputs_.size() && any(folds); ++k) {
    const Term& term = terms_[pair * outputs_.size() + k];
    if (term.kept.empty()) continue;
    for (Lanes& value : room_ = term.kept) value = folds ? value : 0;
    grid_of(term).add(room_, outputs_[k].change);
  }
}

void PairBooster::add_held_out(ArrayXXd& sums) const {
  for (Index lane = 0; lane < std::ssize(folds_); ++lane)
    sums += (scores(lane) - folds_[lane].scores).colwise() * folds_[lane].held_out;
}

}  // namespace nostra
