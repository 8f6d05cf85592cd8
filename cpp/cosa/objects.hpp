// The objects' standardised values and their weights, laid out for the kernels.
#pragma once

#include <cstdint>
#include <memory>
#include <new>
#include <span>
#include <type_traits>
#include <vector>

#include "simd/cosa_kernels.hpp"

namespace nostra::cosa {

// A row-major matrix whose rows start on cache lines. Its cells start undefined.
template <class T>
class Rows {
 public:
  Rows(Index count, Index width) : width_(width), cells_(new (kAlignment) T[count * width]) {}

  T* operator[](Index row) { return cells_.get() + row * width_; }
  const T* operator[](Index row) const { return cells_.get() + row * width_; }

 private:
  static constexpr std::align_val_t kAlignment{64};
  struct Release {
    void operator()(T* cells) const { ::operator delete[](cells, kAlignment); }
  };

  Index width_;
  std::unique_ptr<T[], Release> cells_;
};

// What the columns of a standardised table mean.
struct Attributes {
  std::span<const std::int8_t> kinds;  // an AttributeKind, or -1 for a column that is left out
  std::span<const double> parameters;
  bool squared = false;
};

class Objects {
 public:
  // From pointers to rows of one value per column. Weights start equal.
  Objects(std::span<const double* const> rows, const Attributes& attributes);

  Index size() const { return std::ssize(reach_); }
  Index attribute_count() const { return width() - std::ssize(padding_); }
  Index width() const { return std::ssize(columns_); }  // with padding
  const std::vector<AttributeRun>& runs() const { return runs_; }

  // The largest magnitude among an object's numbers, on which their rounding error depends.
  double reach(Index object) const { return reach_[object]; }

  // The share of the attributes that an object has a value for. Its weights sum to this, not to 1,
  // so that each is as large as it would be if the object were complete.
  double coverage(Index object) const { return coverage_[object]; }

  template <class T>
  ObjectRow<T> row(Index object) const {
    return {copy<T>().values[object], copy<T>().weights[object]};
  }

  template <class T>
  const T* parameters() const {
    return copy<T>().parameters.data();
  }

  // Calls write(weights), for a row of width() doubles, and keeps the rounded copy in step.
  template <class Writer>
  void change_weights(Index object, const Writer& write) {
    write(exact_.weights[object]);
    cosa_weight_kernels().round_weights(exact_.weights[object], width(), rounded_.weights[object]);
  }

  // Weights as users see them: in the order of the table's columns, and summing to 1.
  void import_weights(Index object, const double* weights);
  void export_weights(Index object, std::span<double> weights) const;

  // Sets the padding to `value`, in a row of width() doubles.
  void fill_padding(double* row, double value) const;

 private:
  template <class T>
  struct Copy {
    Rows<T> values, weights;
    std::vector<T> parameters;

    Copy(Index count, Index width)
        : values(count, width), weights(count, width), parameters(width) {}
  };

  template <class T>
  const Copy<T>& copy() const {
    if constexpr (std::is_same_v<T, float>) {
      return rounded_;
    } else {
      return exact_;
    }
  }

  void copy_values(Index object, const double* row);

  std::vector<Index> columns_;  // the table's column at each position, or -1 for padding
  std::vector<Index> padding_;  // the positions of padding
  std::vector<AttributeRun> runs_;
  std::vector<double> reach_, coverage_;
  Copy<double> exact_;
  Copy<float> rounded_;
};

}  // namespace nostra::cosa
