// Newton's method for a likelihood whose terms are held to their levels. In the unknowns u of
// coordinates.hpp it minimises
//   loss + u'Pu / 2 + total weight * penalty,
// where the loss is half the deviance and P is the precision of a normal prior.
//
// Each step makes one pass over the rows. The Hessian is kept for as long as steps shrink fast, so
// most passes are for the gradient alone. No choice depends on how the rows are stored or split.
#pragma once

#include "solve/quadratic.hpp"
#include "solve/search.hpp"

namespace nostra {

// What is known at one value of the unknowns. All of it is about the loss alone.
struct Iterate {
  struct Curvature {
    MatrixXd hessian;
    VectorXd taken_at;
    double expected_variance, observed_variance;  // see Derivatives
    bool is_guess = false;  // from the cross-products under the case weights, and the steps since
  };

  VectorXd unknowns, gradient;
  double loss = 0;
  std::shared_ptr<const Curvature> curvature;  // from here, or from an earlier step
  VectorXd last_step;
};

class Newton {
 public:
  // Starts from these unknowns; any that are left out at the end are 0. It refers to the sample.
  Newton(Likelihood likelihood, const Sample& sample, const Family& family,
         std::span<const Variable> variables, const VectorXd& start);
  Newton(const Newton&) = delete;

  const Coordinates& coordinates() const { return coordinates_; }
  const Iterate& iterate() const { return iterate_; }
  Index passes() const { return passes_; }
  Index hessian_passes() const { return hessian_passes_; }

  // An empty precision stands for no prior.
  void set_objective(MatrixXd precision, Penalty penalty);

  // The tolerance of `stopping` is on the root mean square change of the scores in a step, and
  // each step counts as a sweep.
  Optimum optimise(Search search, const Stopping& stopping);

  // The same, with no term held to a direction.
  Progress relax(const Stopping& stopping);

  // Takes the Hessian anew if the scores have moved further than this since it was taken.
  void refresh(double tolerance);

  // Where the loss has no minimum, the steps run on along a direction in which it is ever flatter.
  // Returns each block's standard deviation in that step, or zeros if the fit has settled.
  VectorXd runaway() const;

 private:
  class Descent;

  Iterate evaluate(const VectorXd& unknowns, const Iterate* hessian_from);

  Likelihood likelihood_;
  Coordinates coordinates_;
  Index passes_ = 0, hessian_passes_ = 0;
  Iterate iterate_;
  // The first Hessian's entry for the intercept. Dividing the objective by it puts tolerances on
  // the scale of the link.
  double unit_;
  MatrixXd precision_;  // with the ridge
  double lasso_ = 0;
  std::shared_ptr<const Quadratic> factored_;  // for the iterate's Hessian, if it has been made
};

// Variables by outputs: the lasso above which each term stays at 0, given the gradient there.
MatrixXd pulls(const Sample& sample, const Family& family, std::span<const Variable> variables,
               const VectorXd& gradient);

}  // namespace nostra
