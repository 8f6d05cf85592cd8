// The design: encoded columns, each with the basis of its term. It knows no response. Least squares
// adds its response as one more term, so that one pass gives every cross-product.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "data/column.hpp"
#include "scaling/basis.hpp"

namespace nostra {

// The terms' bases, and where each term lies in a vector of all the coefficients.
class Layout {
 public:
  explicit Layout(std::vector<Basis> bases);

  Index terms() const { return std::ssize(bases_); }
  Index size() const { return offsets_.back(); }
  const Basis& basis(Index term) const { return bases_[term]; }
  Index offset(Index term) const { return offsets_[term]; }
  const std::vector<Index>& offsets() const { return offsets_; }
  Index size(Index term) const { return offsets_[term + 1] - offsets_[term]; }

  // The layout that a fit to these values alone would use: each spline spans their own range.
  // There is a column per term. Rows count if their weight is positive, or if `weights` is null.
  Layout restricted(std::span<const Column> columns, const double* weights) const;

 private:
  std::vector<Basis> bases_;
  std::vector<Index> offsets_;
};

// Reads a block of numbers, with NaN in place of special codes and of rows without weight.
void read_ordinary(const Basis& basis, const Column& column, const double* weights, Index begin,
                   Index count, double* values);

// The rows with positive weight.
class Rows {
 public:
  Rows(Index total, const double* weights);  // null weights mean 1

  Index count() const { return count_; }
  const Index* index() const { return index_.empty() ? nullptr : index_.data(); }  // null: all
  const double* weights() const { return weights_.empty() ? nullptr : weights_.data(); }  // null: 1
  double total_weight() const { return total_weight_; }

  // As many of these rows as there are weights, from `begin` on. The weights may have any sign.
  Rows part(Index begin, std::span<const double> weights) const;

 private:
  Index count_;
  double total_weight_;
  std::vector<Index> index_;
  std::vector<double> weights_;
};

class Bands;

// Where the samples of one design find the bands that they share; see shared_bands().
struct BandCache {
  std::mutex mutex;
  std::weak_ptr<const std::vector<Bands>> bands;
};

// A column per term: category codes for steps, and numbers for lines and splines.
struct Design {
  std::shared_ptr<const Layout> layout;
  std::vector<Column> columns;
  std::shared_ptr<BandCache> band_cache = std::make_shared<BandCache>();  // null: share nothing
  std::vector<Index> carried = {};  // terms that come along, but do not tell rows apart

  Index total_rows() const { return columns[0].size; }

  // The number of distinct rows. Counting stops once it exceeds the number of terms.
  Index distinct_rows(const Rows& rows) const;

  // Each row's first function, and its band of values (not for steps, whose value is 1).
  void read_band(Index term, const Rows& rows, Index begin, Index count, std::int32_t* first,
                 double* values) const;
};

}  // namespace nostra
