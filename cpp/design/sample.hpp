// A design under one set of row weights, held either as rows or as cross-products. The solvers see
// only this interface.
#pragma once

#include "design/design.hpp"
#include "scaling/moments.hpp"

namespace nostra {

// A centred sum of terms, which starts at 0.
class Residual {
 public:
  virtual ~Residual() = default;

  // Adds the term with coefficients c.
  virtual void add(Index term, const double* c) = 0;

  // The covariance of each of the term's basis functions with the residual.
  virtual void products(Index term, double* out) const = 0;

  virtual double variance() const = 0;
};

class Sample {
 public:
  virtual ~Sample() = default;

  const Layout& layout() const { return *layout_; }
  const Moments& moments(Index term) const { return moments_[term]; }
  double total_weight() const { return total_weight_; }

  // Counted only as far as the number of terms.
  Index distinct_rows() const { return distinct_rows_; }

  // A residual refers to its sample.
  virtual std::unique_ptr<Residual> residual() const = 0;

  // The covariances of the given terms, with coefficients from the full vector c.
  virtual MatrixXd covariances(std::span<const Index> terms, const VectorXd& c) const = 0;

  // The covariances of all the basis functions, if the sample holds them.
  virtual const MatrixXd* gram() const { return nullptr; }

  // About how many operations it takes to update this term.
  virtual double cost(Index term) const = 0;

 protected:
  Sample(std::shared_ptr<const Layout> layout, double total_weight, Index distinct_rows)
      : layout_(std::move(layout)),
        moments_(layout_->terms()),
        total_weight_(total_weight),
        distinct_rows_(distinct_rows) {
    if (!(total_weight > 0)) throw std::invalid_argument("a sample needs a row with weight");
  }

  std::shared_ptr<const Layout> layout_;
  std::vector<Moments> moments_;
  double total_weight_;
  Index distinct_rows_;
};

// Keeps every row's band. An update takes time in proportion to the rows.
std::unique_ptr<Sample> row_sample(const Design& design, const Rows& rows);

// Keeps what cross_products() gave. An update touches no row.
std::unique_ptr<Sample> gram_sample(std::shared_ptr<const Layout> layout, MatrixXd sums,
                                    Index distinct_rows);

}  // namespace nostra
