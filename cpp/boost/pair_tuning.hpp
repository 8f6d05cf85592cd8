// Every tuned constant of the pairs, with its reason. The values were chosen on the development
// tables of bench/accuracy_tables.py.
#pragma once

#include <utility>

#include "support/index.hpp"

namespace nostra::tuning {

// ---- The weak fits. A fit's merit is its gain over its degrees of freedom.

// A local mean's weights fall by a factor e over this share of an axis. It tries these reaches
// along the first axis and the second. Smooth detail leaves out the narrow one.
constexpr double kWide = 0.3, kMedium = 0.08, kNarrow = 0.012;
constexpr std::pair<double, double> kReaches[] = {
    {kWide, kWide}, {kMedium, kMedium}, {kWide, kNarrow}, {kNarrow, kWide}, {kNarrow, kNarrow}};

// A neighbour with less weight than this is not worth the recursion.
constexpr double kLeastDecay = 0.1;

// Every mean is shrunk as if this many more rows held 0, and a local one by this share of the usual
// weight as well. Otherwise a corner with a few rows overfits first, and stops all the pairs.
constexpr float kRidgeRows = 24, kRidgeShare = 0.05f;

// A smoother gains about this many times its trace from pure noise.
constexpr float kDfPerTrace = 1.5f;

// The best of k trees fits noise like kTreeSearchCost * log(k) more parameters.
constexpr double kTreeSearchCost = 0.4;

// ---- A sweep

// The share of a weak fit that is added.
constexpr float kPairRate = 0.4f;

// A sweep updates the pairs with at least this share of the best one's merit. It looks only at
// those whose last merit was at least kStaleShare of that bar.
constexpr float kPairMeritShare = 0.6f, kStaleShare = 0.7f;

// A fold works on this many pairs for each output. They are chosen afresh after kFirstScreening
// sweeps, and then whenever the sweeps have grown by kScreeningRatio.
constexpr std::size_t kShortlist = 24;
constexpr Index kFirstScreening = 4, kScreeningRatio = 2;

// ---- Stopping, as for the additive models

constexpr double kPairPatience = 1.5, kLeastPairProgress = 1e-3;
constexpr Index kPairExtraSweeps = 10, kMostPairSweeps = 400;

// Pairs are kept only if they cut the held-out loss by the first number of standard errors. Of
// them, the fewest stay that are within the second number of the best.
constexpr double kFirstPairEvidence = 2, kNextPairEvidence = 0.5;

}  // namespace nostra::tuning
