// Every tuned constant of boosting, with its reason. The values were chosen on the development
// tables of bench/accuracy_data.py and on simulated ones. Tolerances for rounding are not here.
#pragma once

#include "boost/smoothers.hpp"

namespace nostra {

// The updates are kept apart by resolution, as this many components from coarse to fine.
constexpr Index kResolutions = 3;

// A kind of weak fit that a model may use, and the component that its updates go to.
struct Candidate {
  Resolution resolution;
  Index component;
};

namespace tuning {

using enum Resolution::Kind;

// ---- The three boosted models. Each suits one kind of truth, and held-out rows mix them.

constexpr Candidate kLines[] = {
    {{line}, 0}, {{categories, 1}, 0}, {{categories, 4}, 1}, {{many_categories}, 1}};
constexpr Candidate kCurves[] = {{{line}, 0},           {{categories, 1}, 0},  {{curve, 2.5}, 1},
                                 {{categories, 4}, 1},  {{walk, 4}, 1},        {{walk, 16}, 1},
                                 {{categories, 30}, 2}, {{many_categories}, 2}};
constexpr Candidate kSteps[] = {
    {{line}, 0}, {{categories, 2}, 0}, {{categories, 8}, 1}, {{step}, 2}, {{many_categories}, 2}};

// For smooth detail, these replace the curves and the steps. The first few replace the lines.
constexpr Candidate kSmoothCurves[] = {
    {{line}, 0},       {{labels, 1}, 0}, {{labels, 4}, 1}, {{many_categories}, 1},
    {{labels, 30}, 1}, {{bend, 2.5}, 1}, {{bend, 6}, 1}};
constexpr std::size_t kStraightOfSmooth = 4;

// ---- A sweep

// The share of a weak fit that is added. Less costs more sweeps; more overshoots on small tables.
constexpr double kLearningRate = 0.3;

// A sweep updates the variables with at least this share of the best one's merit. That is nearly
// as selective as updating the best alone, in far fewer passes.
constexpr double kMeritShare = 0.3;

// Merit is gain / df^power. Below 1, finer fits take over once the coarse ones find only noise.
constexpr double kCostPower = 0.85;

// ---- Stopping and averaging

// Sweeps go on to kPatience times the best count so far, plus kExtraSweeps, since the held-out
// error can pause before it falls again. kMostSweeps bounds the time where there is little noise.
constexpr double kPatience = 1.6;
constexpr Index kExtraSweeps = 12, kMostSweeps = 3000;

// A smaller relative fall in the held-out error is not worth more sweeps.
constexpr double kLeastProgress = 5e-4;

// The error changes ever more slowly, so it is measured about this often while the sweeps double.
constexpr Index kChecksPerDoubling = 8;

// Candidates are averaged with weights error^(-kSharpness * rows). Their likelihood would have 0.5,
// which trusts the noise of the held-out error too much.
constexpr double kSharpness = 0.15;

// The models are mixed in multiples of 1 / this. The averaging fills in between.
constexpr int kMixtureParts = 6;

// ---- The weak fits

// A line is flat over this many of the most extreme rows at each end, which so cannot lever it.
// But an end is at most kEdgeShare of the rows that differ from the commonest value, or a rare
// flag would be flat throughout.
constexpr double kEdgeRows = 4, kEdgeShare = 0.2;

// Curves are smooth along a blend of the ranks (which resist outliers), the places of the knots
// (which spread tied values) and the values themselves (which keep a line straight).
constexpr double kRankBlend = 0.4, kKnotBlend = 0.3, kValueBlend = 0.3;

// Bends are smooth along asinh(value / scale). The scale is the distance between the quartiles, or
// this many standard deviations if most values are tied. A trace of the knots' places keeps
// neighbours apart.
constexpr double kLeastBendScale = 0.1, kBendKnotBlend = 0.02;

// The best of k steps fits noise like 1 + kStepSearchCost * log(k) parameters.
constexpr double kStepSearchCost = 0.6;

// Each side of a step needs this much weight: one row, with room for rounding.
constexpr double kLeastRowsBesideStep = 0.75;

// Category means spend at most this share of their full degrees of freedom, so that a rare category
// always shrinks more than a common one.
constexpr double kMostCategoryShare = 0.9;

// From this many categories on, fits of a few degrees of freedom would need hundreds of sweeps.
// Such a variable may also spend kManyCategoriesShare of its degrees of freedom at once.
constexpr Index kManyCategories = 40;
constexpr double kManyCategoriesShare = 0.3;

// An ordered variable may take a mean per value if its values have this many rows on average. With
// more than kFewValues values only fits above kFineDf do, since coarse ones would displace curves.
constexpr double kRowsPerValue = 4, kFineDf = 10;
constexpr Index kFewValues = 13;

// ---- The joint ridge fit

// It is clearly better than boosted lines if the logarithm of their ratio of errors exceeds both
// kClearLead and kClearEvidence / rows. With less evidence, small tables start from it by chance.
constexpr double kClearLead = 0.02, kClearEvidence = 20;

// Boosted lines that are still clearly behind it after this many sweeps are crawling, and stop.
constexpr Index kTrialSweeps = 60;

// A value is far if it lies beyond a line's edge by this many times the distance between the edges.
constexpr double kFarReach = 1;

// Sweeps that estimate how far each variable's categories differ. The first overstates the noise.
constexpr Index kSpreadSweeps = 3;

// That spread is taken as at least this many of its standard errors. Many variables of weak effect
// would otherwise drop out by chance, though together they predict well.
constexpr double kLeastSpreadErrors = 2;

// The shared penalty on a variable's categories grows as this power of their number. An effect that
// a region and its towns could both carry so goes to the region, where it also serves new towns.
constexpr double kFinenessPower = 0.5;

// Steps of the Lanczos iteration, each of which costs about a sweep. It is exact for as many
// unknowns, and beyond that has found the directions that the rows can tell from noise.
constexpr Index kMostJointSteps = 64;

// The penalties that are tried, relative to a predictor's variance: from nearly no fit, down to one
// that leaves the difference of two predictors that agree to five digits.
constexpr double kLargestPenalty = 16, kSmallestPenalty = 1e-11, kPenaltyRatio = 4;

// A penalty is passed over unless it raises the gain by this share of the held-out error.
constexpr double kLeastPenaltyGain = 2e-3;

// ---- Beyond the training range

// A curve goes on with its least-squares slope, times this power of its correlation with a line:
// in full if it is straight, by half at a correlation of 0.98, and hardly at all below 0.9.
constexpr int kStraightnessPower = 32;

}  // namespace tuning
}  // namespace nostra
