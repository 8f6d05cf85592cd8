// Surfaces grown by small sweeps on top of an additive model, in up to four folds at once.
//
// The folds share every pass over the rows, but each makes its own choices from its own training
// rows. So their held-out loss is honest, though thousands of pairs were searched.
#pragma once

#include <optional>
#include <span>

#include "boost/surface_fits.hpp"
#include "boost/working.hpp"

namespace nostra {

using Pair = std::pair<Index, Index>;  // of axes

struct PairFold {
  ArrayXd training, held_out;  // the weight of every row
  ArrayXXd scores;             // of the fold's additive model, a column per boosted output
};

struct PairProblem {
  const Family& family;
  ArrayXd y, thresholds;
  std::vector<PairAxis> axes;
  std::vector<PairFold> folds;
  Detail detail;
};

class PairBooster {
 public:
  // Unless it `screens` the pairs, it visits all of them in every sweep.
  PairBooster(const PairProblem& problem, std::span<const PairFold> folds,
              std::span<const Pair> pairs, bool screens);

  void sweep();

  // Takes the gradient at the present scores. Returns each row's weighted held-out loss.
  ArrayXd refresh();

  // Remembers the present surfaces as the best so far. The methods below use those.
  void keep();

  // The pair's share in the fall of each fold's training loss.
  Lanes gain(Index pair) const;

  // The sum over the folds of the pair's table, with a row per point of the first axis.
  MatrixXd table(Index pair, Index output) const;

  // Returns to the additive model, or adds a pair to it in some folds.
  void clear();
  void include(Index pair, LaneMask folds);

  // Adds each fold's sum of surfaces, times its held-out weights.
  void add_held_out(ArrayXXd& sums) const;

 private:
  // One pair in one output.
  struct Term {
    Pair pair;
    Index output;
    std::optional<SurfaceFits> fits = {};  // only while some fold has it on its shortlist
    LaneMask is_listed = LaneMask{};
    Lanes merit = Lanes{};  // when it was last visited
    Table table = {}, kept = {};
    Lanes gain = Lanes{}, kept_gain = Lanes{};
  };

  struct Output {
    LaneRows change, residuals, curvatures;  // the last two are times the training weights
    Lanes row_weight;
  };

  // Several classes step at once, each as if the others stood still. Their true curvature is at
  // most this many times the diagonal one.
  float caution() const { return outputs_.size() > 1 ? 2 : 1; }

  Grid grid_of(const Term& term) const;
  ArrayXXd scores(Index lane) const;
  void screen();
  void list_best(Index lane);
  void prepare(Term& term);
  void propose(Term& term);
  void accept(Term& term, LaneMask folds);

  const PairProblem& problem_;
  std::span<const PairFold> folds_;
  bool screens_;
  std::vector<Output> outputs_;
  std::vector<Term> terms_;  // all the outputs of the first pair, then of the next
  std::vector<Term*> listed_;
  Table sums_, proposal_, room_;
  Index sweeps_ = 0, next_screening_ = 0;
  bool is_screening_due_ = true;
};

}  // namespace nostra
