// The values of the basis functions, row by row. A row's band is the few neighbouring functions of
// a term that are not 0 in it.
#pragma once

#include "design/design.hpp"

namespace nostra {

// One term's band in every row. A row takes 4 bytes for steps, 8 for a line (20 with missing
// values), 12 for a spline of degree 1, and 4 + 8 (degree + 1) for any other spline.
class Bands {
 public:
  Bands() = default;
  Bands(const Design& design, const Rows& rows, Index term);

  Index width() const { return width_; }

  // The one value of each row, for a line without missing values. Otherwise null.
  const double* plain_line() const { return first_.empty() ? values_.data() : nullptr; }

  // sums[f] += the sum over these rows of function f times v.
  void add_products(const double* v, Index begin, Index end, double* sums) const;

  // Runs visit(row, first function, values, width), with the usual widths known statically.
  template <class Visit>
  void for_each(Index begin, Index end, const Visit& visit) const {
    static constexpr double one = 1;
    const std::int32_t* first = first_.data();
    const double* values = values_.data();
    const auto run = [&](auto width) {
      for (Index i = begin; i < end; ++i) visit(i, first[i], values + i * width, width);
    };
    if (stored_ == 0) {
      for (Index i = begin; i < end; ++i) visit(i, first[i], &one, Fixed<1>());
    } else if (first_.empty()) {
      for (Index i = begin; i < end; ++i) visit(i, 0, values + i, Fixed<1>());
    } else if (stored_ < width_) {
      for (Index i = begin; i < end; ++i) {
        const double pair[] = {1 - values[i], values[i]};
        visit(i, first[i], pair, Fixed<2>());
      }
    } else if (width_ == 2) {
      run(Fixed<2>());
    } else if (width_ == 3) {
      run(Fixed<3>());
    } else {
      run(width_);
    }
  }

 private:
  template <Index N>
  using Fixed = std::integral_constant<Index, N>;

  // A band of steps or a spline sums to 1. So steps store no value, and a pair only its second.
  Index width_ = 1, stored_ = 1;
  Index functions_ = 0;
  std::vector<std::int32_t> first_;
  std::vector<double> values_;
};

using TermBands = std::shared_ptr<const std::vector<Bands>>;  // an entry per term

TermBands read_bands(const Design& design, const Rows& rows);

// The bands of all of a design's rows. They are read once for all the samples that are alive
// together, such as the folds of a cross-validation, and are freed with the last of them.
TermBands shared_bands(const Design& design);

}  // namespace nostra
