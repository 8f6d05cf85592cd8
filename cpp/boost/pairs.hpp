// Pairs of predictors, chosen and fitted as a further component by cross-validation.
#pragma once

#include "boost/pair_booster.hpp"
#include "support/interrupt.hpp"

namespace nostra {

// The mean of the folds' surfaces. They still hold main effects, which the caller moves out.
struct BoostedPairs {
  std::vector<Pair> pairs;                    // strongest first
  std::vector<std::vector<MatrixXd>> tables;  // by pair and output
  ArrayXXd held_out;  // the pairs' sum in the folds that held a row out, times its weights there
  std::vector<ArrayXXd> parts;  // likewise, each pair's own part
  double loss = 0;              // the held-out sum of half the deviance
  Index sweeps = 0;
};

// Keeps as many of the candidates as pay, but at most `most`. Without a limit it keeps them all.
BoostedPairs boost_pairs(const PairProblem& problem, const std::vector<Pair>& candidates,
                         std::optional<Index> most, const Report& report);

}  // namespace nostra
