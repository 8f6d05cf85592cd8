// A pass for the gradient needs two things of the terms: their sum in each row, and the products of
// their basis functions with a vector. Both are quicker on other functions that span the same
// space, called features here. Nothing is kept per row but two bytes for several categorical terms.
#pragma once

#include "design/design.hpp"

namespace nostra {

// One block of rows, as some features have read it. Each thread has its own.
struct FeatureBlock {
  Index begin = 0, count = 0;
  std::vector<std::int32_t> places;
  std::vector<double> values;
};

// The features of one term, or of a few. They refer to the design and the rows.
class Features {
 public:
  virtual ~Features() = default;
  virtual Index size() const = 0;

  // Writes the features' coefficients, given c for all of the layout's functions.
  virtual void tabulate(const double* c, double* table) const = 0;

  // The transpose: adds to the products of the layout's functions, given those of the features.
  virtual void collect(const double* sums, double* products) const = 0;

  // Reads the rows that block.begin and block.count name.
  virtual void read(FeatureBlock& block) const = 0;

  // `out` and `factors` have kBlockRows entries. The factors are 0 beyond the block's rows.
  virtual void add_values(const FeatureBlock& block, const double* table, double* out) const = 0;
  virtual void add_products(const FeatureBlock& block, const double* factors,
                            double* sums) const = 0;
};

// Features that together cover the given terms.
std::vector<std::unique_ptr<Features>> features_of(const Design& design, const Rows& rows,
                                                   std::span<const Index> terms);

}  // namespace nostra
