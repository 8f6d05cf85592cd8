// The climb from one start to a local optimum, by alternating least squares with momentum.
#pragma once

#include "multivariate/eigenpairs.hpp"
#include "multivariate/features.hpp"

namespace nostra {

// The principal components of the features as they stand.
struct Axes {
  Eigenpairs pairs;
  MatrixXd products;  // of scores with variance 1; a dimension without variance has scores of 0
  VectorXd centres;   // of the same scores
};

Axes principal_axes(const Answers& answers, const Features& features, const MatrixXd& guess,
                    Index further, double tolerance);

class Ascent {
 public:
  Ascent(const Answers& answers, std::span<const Item> items, bool passive, Index dimensions);

  Features& features() { return features_; }
  const MatrixXd& loadings() const { return now_.loadings; }
  Index steps() const { return steps_; }

  // A lower bound on the sum of the eigenvalues, which reaches it at an optimum.
  double merit() const { return merit_; }

  void start_at(const MatrixXd& products);
  void start_at_random(Noise& noise);

  // Steps until the fit changes by at most `tolerance` per variable. False if the steps run out.
  bool climb(double tolerance, Index max_steps);

 private:
  // Scores are known only by their products, which are linear in them and so can be extrapolated.
  struct State {
    MatrixXd products, loadings;
  };

  double score(State& state) const;
  void load(State& state) const;
  double alignment(const State& from_a, const State& from_b, const State& to) const;

  const Answers& answers_;
  Features features_;
  VectorXd metric_;  // of a product: its variable's weight over its function's mean square
  double total_weight_ = 0, merit_ = -INFINITY;
  State now_;
  Index steps_ = 0;
};

}  // namespace nostra
