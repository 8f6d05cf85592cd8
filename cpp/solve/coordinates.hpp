// The unknowns of a likelihood fit: the family's constants, and then a block for each variable and
// output, in that order. Every term is centred on the sample, and every constraint is a sign.
#pragma once

#include "objective/likelihood.hpp"
#include "solve/directions.hpp"
#include "solve/unknowns.hpp"

namespace nostra {

class Coordinates {
 public:
  struct Block {
    Variable variable;
    Unknowns unknowns;
    Index output;
    Index start;  // among all the unknowns
    Index place;  // of its coefficients in a point; see likelihood.hpp

    Index size() const { return unknowns.count; }
    // The sign that its unknown k must have under a direction.
    int sign(Index k, int direction) const { return k < unknowns.apart ? 0 : direction; }
    // The covariances, on the sample, of the functions that its unknowns multiply.
    MatrixXd covariances() const;
  };

  // It refers to the sample.
  Coordinates(const Sample& sample, const Family& family, std::span<const Variable> variables);

  const Sample& sample() const { return sample_; }
  Index outputs() const { return outputs_; }
  Index constants() const { return constants_; }
  Index size() const { return size_; }
  const std::vector<Block>& blocks() const { return blocks_; }
  const std::vector<Index>& terms() const { return terms_; }

  VectorXd point(const VectorXd& unknowns) const;

  // A likelihood's derivatives, in the unknowns. The Hessian must cover terms().
  VectorXd gradient(const VectorXd& at_point) const;
  MatrixXd hessian(const MatrixXd& at_point) const;

  // The Hessian if every row had the same working weights, given its part for the constants. The
  // sample must hold cross-products.
  MatrixXd even_hessian(const MatrixXd& of_constants) const;

  // For each unknown, the mean square below which its function is rounding error.
  VectorXd noise() const;

  // About the most that a step changes any row's score.
  double reach(const VectorXd& step) const;

  bool is_feasible(const VectorXd& unknowns, std::span<const int> directions) const;

  // The blocks, for a search on points. An open one takes the direction of its trend.
  std::vector<Directed> directed(const VectorXd& unknowns) const;

 private:
  // out = J' in, for the Jacobian J of point(), where block b lies at places[b] of `in`.
  void reduce(const double* in, std::span<const Index> places, double* out) const;

  const Sample& sample_;
  Index outputs_, constants_, size_;
  std::vector<Block> blocks_;
  std::vector<Index> terms_;
  std::vector<Index> point_places_, hessian_places_;
};

// The matrix T whose columns are the coefficients that the unknowns multiply.
MatrixXd expansion(const Unknowns& unknowns);

}  // namespace nostra
