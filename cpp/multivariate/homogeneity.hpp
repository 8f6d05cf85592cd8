// PRINCALS and HOMALS: the object scores and quantifications that lose least in
// the sum over variables of weight * |X - G Y|^2, where G is a variable's basis.
#pragma once

#include "multivariate/features.hpp"

namespace nostra {

struct HomogeneitySettings {
  Index dimensions = 2;
  Index further = 0;     // eigenvalues to report beyond the dimensions
  bool passive = false;  // whether a missing value is left out of its variable's loss
  Index starts = 1;
  std::uint64_t seed = 0;
  double tolerance = 1e-10;
  Index max_steps = 10'000;
};

// The scores X are on their principal axes, with variance 1.
struct Homogeneity {
  VectorXd eigenvalues;
  VectorXd quantifications;  // the coefficients of the single variables' transformations
  MatrixXd loadings;         // a row per item, which is 0 if it is multiple
  MatrixXd products;         // the mean of each basis function times X
  VectorXd means, squares;   // of each basis function
  VectorXd centres;          // see Answers::centre
  Index steps = 0;           // of the best start
  bool nested = false;       // true if no transformation had to be chosen
  bool converged = true;
};

// There is an item for each term. `pooled` is as for Answers.
Homogeneity fit_homogeneity(const Sample& sample, const Sample& pooled,
                            const std::vector<Item>& items, const HomogeneitySettings& settings);

}  // namespace nostra
