#include "cosa/objects.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "support/parallel.hpp"

namespace nostra::cosa {
namespace {

// The columns in order of kind, with -1 to pad each kind.
std::vector<Index> group_by_kind(std::span<const std::int8_t> kinds) {
  std::vector<Index> columns;
  using enum AttributeKind;
  for (const AttributeKind kind : {numeric, targeted, categorical, sparse}) {
    for (Index column = 0; column < std::ssize(kinds); ++column) {
      if (kinds[column] == static_cast<int>(kind)) columns.push_back(column);
    }
    while (columns.size() % kAttributePadding != 0) columns.push_back(-1);
  }
  if (columns.empty()) throw std::invalid_argument("there is no attribute to cluster on");
  return columns;
}

// Limited so that squared differences stay finite. NaN passes through.
float to_single(double value) {
  constexpr double kLimit = 1e18;
  return static_cast<float>(value > kLimit ? kLimit : value < -kLimit ? -kLimit : value);
}

}  // namespace

Objects::Objects(std::span<const double* const> rows, const Attributes& attributes)
    : columns_(group_by_kind(attributes.kinds)),
      reach_(rows.size()),
      coverage_(rows.size()),
      exact_(size(), width()),
      rounded_(size(), width()) {
  for (Index k = 0; k < width(); ++k) {
    if (columns_[k] < 0) {
      padding_.push_back(k);
    } else {
      const auto kind = static_cast<AttributeKind>(attributes.kinds[columns_[k]]);
      if (runs_.empty() || runs_.back().kind != kind || k % kAttributeChunk == 0) {
        runs_.push_back({kind, attributes.squared, false, k, k});
      }
      exact_.parameters[k] = attributes.parameters[columns_[k]];
      rounded_.parameters[k] = to_single(exact_.parameters[k]);
    }
    ++runs_.back().end;
  }

  const double cells = static_cast<double>(size()) * width();
  parallel_for(size(), 8 * cells, [&](Index object) {
    copy_values(object, rows[object]);
    change_weights(object, [&](double* weights) {
      const double* values = exact_.values[object];
      const double equal = 1.0 / attribute_count();
      for (Index k = 0; k < width(); ++k) weights[k] = std::isnan(values[k]) ? 0 : equal;
      fill_padding(weights, 0);
    });
  });

  parallel_for(std::ssize(runs_), cells, [&](Index index) {
    AttributeRun& run = runs_[index];
    int missing = 0;
    for (Index object = 0; object < size() && missing == 0; ++object) {
      const float* values = rounded_.values[object];
      for (Index k = run.begin; k < run.end; ++k) missing += std::isnan(values[k]);
    }
    run.incomplete = missing > 0;
  });
}

void Objects::copy_values(Index object, const double* row) {
  double* values = exact_.values[object];
  double reach = 0;
  Index missing = 0;
  for (const AttributeRun& run : runs_) {
    const bool is_rounded = run.kind != AttributeKind::categorical;
    for (Index k = run.begin; k < run.end; ++k) {
      values[k] = columns_[k] < 0 ? 0 : row[columns_[k]];
      missing += std::isnan(values[k]);
      if (is_rounded && std::abs(values[k]) > reach) reach = std::abs(values[k]);
    }
  }
  reach_[object] = reach;
  coverage_[object] = 1 - static_cast<double>(missing) / attribute_count();
  std::transform(values, values + width(), rounded_.values[object], to_single);
}

void Objects::import_weights(Index object, const double* weights) {
  change_weights(object, [&](double* row) {
    for (Index k = 0; k < width(); ++k)
      row[k] = columns_[k] < 0 ? 0 : coverage(object) * weights[columns_[k]];
  });
}

void Objects::export_weights(Index object, std::span<double> weights) const {
  std::ranges::fill(weights, 0);
  const double factor = coverage(object) > 0 ? 1 / coverage(object) : 0;
  for (Index k = 0; k < width(); ++k) {
    if (columns_[k] >= 0) weights[columns_[k]] = factor * exact_.weights[object][k];
  }
}

void Objects::fill_padding(double* row, double value) const {
  for (const Index k : padding_) row[k] = value;
}

}  // namespace nostra::cosa
