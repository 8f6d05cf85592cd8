#include "boost/grid.hpp"

#include <stdexcept>

namespace nostra {
namespace {

// Where a row lies: at `cell`, and u and v of the way along the first and the second axis.
template <bool AlongFirst, bool AlongSecond>
struct Place {
  Index cell, stride;
  float u, v;

  void share(Lanes value, Lanes* sums) const {
    const auto along_second = [&](Lanes part, Lanes* at) {
      if constexpr (AlongSecond) at[1] += part * v, part -= part * v;
      at[0] += part;
    };
    if constexpr (AlongFirst) along_second(value * u, sums + cell + stride), value -= value * u;
    along_second(value, sums + cell);
  }

  Lanes read(const Lanes* table) const {
    const auto along_second = [&](const Lanes* at) {
      return AlongSecond ? at[0] + (at[1] - at[0]) * v : at[0];
    };
    const Lanes low = along_second(table + cell);
    return AlongFirst ? low + (along_second(table + cell + stride) - low) * u : low;
  }
};

template <bool AlongFirst, bool AlongSecond, class Visit>
void visit_rows(const Grid& grid, const Visit& visit) {
  const std::uint16_t *a = grid.first.below.data(), *b = grid.second.below.data();
  const float *u = grid.first.fractions.data(), *v = grid.second.fractions.data();
  const Index stride = grid.second.size, rows = std::ssize(grid.first.below);
  for (Index i = 0; i < rows; ++i) {
    visit(i, Place<AlongFirst, AlongSecond>{a[i] * stride + b[i], stride, AlongFirst ? u[i] : 0,
                                            AlongSecond ? v[i] : 0});
  }
}

// Calls visit(row, place). An axis whose rows are all at points costs no interpolation.
template <class Visit>
void for_each_row(const Grid& grid, const Visit& visit) {
  const bool first = !grid.first.fractions.empty(), second = !grid.second.fractions.empty();
  if (first && second) return visit_rows<true, true>(grid, visit);
  if (first) return visit_rows<true, false>(grid, visit);
  if (second) return visit_rows<false, true>(grid, visit);
  visit_rows<false, false>(grid, visit);
}

}  // namespace

PairAxis::PairAxis(const VectorXd& positions, Index points_apart, MatrixXd own_shapes)
    : size(own_shapes.rows()), apart(points_apart), shapes(std::move(own_shapes)) {
  const auto at = positions.array();
  if (size > UINT16_MAX || apart < 0 || apart > size || !(at >= 0 && at <= size - 1.0).all())
    throw std::invalid_argument("a row lies outside its axis");
  const bool is_between = (at != at.floor()).any();
  for (const double position : positions) {
    below.push_back(std::min<Index>(position, size - 1 - is_between));
    if (is_between) fractions.push_back(position - below.back());
  }
}

void Grid::sum(const LaneRows& values, Table& sums) const {
  sums.assign(size(), Lanes{});
  for_each_row(*this, [in = values.data(), out = sums.data()](Index i, auto place) {
    place.share(in[i], out);
  });
}

void Grid::add(const Table& table, LaneRows& scores) const {
  for_each_row(*this, [in = table.data(), out = scores.data()](Index i, auto place) {
    out[i] += place.read(in);
  });
}

void Grid::step(const Table& table, const LaneRows& curvatures, LaneRows& scores,
                LaneRows& residuals) const {
  for_each_row(*this, [in = table.data(), curvature = curvatures.data(), score = scores.data(),
                       residual = residuals.data()](Index i, auto place) {
    const Lanes change = place.read(in);
    score[i] += change;
    residual[i] -= curvature[i] * change;
  });
}

}  // namespace nostra
