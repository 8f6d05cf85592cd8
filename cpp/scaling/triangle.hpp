// The factor R of R'R = A'A, while columns of A come and go.
#pragma once

#include <cmath>
#include <vector>

#include "scaling/linear.hpp"

namespace nostra {

class Triangle {
 public:
  struct Rotation {
    double cosine, sine;
    void apply(double& upper, double& lower) const {
      const double rotated = cosine * upper + sine * lower;
      lower = cosine * lower - sine * upper;
      upper = rotated;
    }
  };

  Index size() const { return size_; }

  // Adds a last column: the size() entries above the diagonal, and the diagonal.
  void append(const double* above, double diagonal) {
    packed_.insert(packed_.end(), above, above + size_++);
    packed_.push_back(diagonal);
  }

  // Deletes a column and restores the triangle. Rotation k acted on rows position + k and the next.
  const std::vector<Rotation>& remove(Index position) {
    rotations_.clear();
    for (Index j = position + 1; j < size_; ++j) {
      double* entries = column(j);
      for (Index i = position; i < j - 1; ++i) {
        rotations_[i - position].apply(entries[i], entries[i + 1]);
      }
      const double length = std::sqrt(entries[j - 1] * entries[j - 1] + entries[j] * entries[j]);
      rotations_.push_back({entries[j - 1] / length, entries[j] / length});
      entries[j - 1] = length;
      std::copy_n(entries, j, column(j - 1));
    }
    packed_.resize(packed_.size() - size_--);
    return rotations_;
  }

  // x = inverse(R') x
  void solve_transposed(double* x) const {
    for (Index j = 0; j < size_; ++j) x[j] = (x[j] - dot(column(j), x, j)) * (1 / column(j)[j]);
  }

  // x = inverse(R) x
  void solve(double* x) const {
    for (Index j = size_ - 1; j >= 0; --j) {
      x[j] *= 1 / column(j)[j];
      add_scaled(-x[j], column(j), x, j);
    }
  }

 private:
  double* column(Index j) { return packed_.data() + j * (j + 1) / 2; }
  const double* column(Index j) const { return packed_.data() + j * (j + 1) / 2; }

  std::vector<double> packed_;
  std::vector<Rotation> rotations_;
  Index size_ = 0;
};

}  // namespace nostra
