// The transformed variables whose principal components are sought.
//
// A single variable is one feature: its transformation, with mean 0 and variance 1. A multiple
// nominal variable has a feature per category: the indicator, with mean square 1. Each feature is
// multiplied by the root of its variable's weight, and is 0 where a value is passively missing.
//
// "Products" are those of Answers, with a column per dimension. "Loadings" are the mean products of
// the features with the scores, with a row per feature.
#pragma once

#include "multivariate/answers.hpp"
#include "multivariate/noise.hpp"
#include "solve/backfitter.hpp"

namespace nostra {

// A variable's part in the analysis.
struct Item {
  Variable variable;
  double weight = 1;      // 0 for a supplementary variable
  bool multiple = false;  // a free quantification per dimension; needs a basis of steps
};

// One variable's transformation, which starts as a line.
class Quantifier {
 public:
  Quantifier(const Sample& sample, const Variable& variable, bool passive);

  // Whether the level leaves any choice besides the sign.
  bool is_flexible() const { return is_flexible_; }

  // The transformation is the basis times coefficients(), less mean().
  const VectorXd& coefficients() const { return c_; }
  double mean() const { return mean_; }

  // The mean product of the transformation with one dimension's scores.
  double loading(const double* products) const;

  // Takes the transformation nearest to the scores times `direction`, unless that is constant.
  void aim(const MatrixXd& products, const VectorXd& direction);

  // Takes the transformation with the largest squared loadings on these scores.
  void fit(const MatrixXd& products, double tolerance);

  void randomise(Noise& noise);

  // Settles the sign, and the coefficients that no row determines.
  void finish();

 private:
  void project_target();
  VectorXd loadings(const MatrixXd& products) const;

  const Moments& moments_;
  Variable variable_;
  Index offset_, constant_;  // where the variable's functions, and the constant, lie in products
  bool skips_missing_, is_flexible_;
  std::unique_ptr<Projection> projection_;
  VectorXd c_, target_, nearest_;
  double mean_ = 0;
  int direction_ = 1;
};

class Features {
 public:
  Features(const Answers& answers, std::span<const Item> items, bool passive);

  Index size() const { return size_; }
  bool is_flexible() const;

  // The coefficients, as Answers takes them, of the sum of the features times `shares`.
  VectorXd combine(const double* shares) const;

  // From one dimension's products to its loadings.
  void load(const double* products, double* loadings) const;

  // One step towards the best transformations for these scores, from these loadings.
  void aim(const MatrixXd& products, const MatrixXd& loadings);

  void fit(const MatrixXd& products, double tolerance);
  void randomise(Noise& noise);

  // Fits the supplementary variables to these scores, and finishes every transformation. Returns
  // their coefficients, which are 0 for multiple variables, and a row of loadings per item.
  std::pair<VectorXd, MatrixXd> finish(const MatrixXd& products);

 private:
  struct Single {
    Index item, offset, feature;  // a supplementary variable is no feature, and has -1
    double root_weight;
    Quantifier quantifier;

    bool varies() const { return feature >= 0 && quantifier.is_flexible(); }
  };

  struct Category {
    Index function, feature;
    double scale;
  };

  Index items_, functions_, size_ = 0;
  std::vector<Single> singles_;
  std::vector<Category> categories_;
};

}  // namespace nostra
