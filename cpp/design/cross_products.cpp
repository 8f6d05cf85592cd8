// Terms with few functions are written out as dense rows, for a matrix kernel. The others are
// sparse: each row adds to a few cells of a table per pair. Categorical terms are first fused into
// one code for two or three of them, which leaves far fewer pairs.
#include "design/cross_products.hpp"

#include <bit>

#include "simd/counting.hpp"
#include "support/interrupt.hpp"

namespace nostra {
namespace {

// Rows that pass through one pair's table while it is in the cache.
constexpr Index kPageRows = 16 * kBlockRows;

// Fused steps, or one spline with many knots.
struct Group {
  std::vector<Index> terms;
  Index cells = 1;
  Index band = 0;  // 0 for steps

  // The functions that each cell stands for, one per term.
  std::vector<Index> functions(const Layout& layout) const {
    std::vector<Index> result(cells * terms.size());
    for (Index cell = 0, *next = result.data(); cell < cells; ++cell) {
      Index rest = cell;
      for (auto term = terms.rbegin(); term != terms.rend(); rest /= layout.size(*term++)) {
        *next++ = layout.offset(*term) + rest % layout.size(*term);
      }
    }
    return result;
  }
};

struct Plan {
  std::vector<Index> dense_terms, dense_columns;  // where each dense term starts in a dense row
  std::vector<Index> dense_functions;             // the function in each place of a dense row
  std::vector<Group> groups;

  Plan(const Layout& layout, Index rows) {
    const Index most_cells = std::min<Index>(std::sqrt(rows / 16.0), 64);
    Index open = -1;  // the group that may take another term
    dense_functions.push_back(layout.size());
    for (Index term = 0; term < layout.terms(); ++term) {
      const Basis& basis = layout.basis(term);
      if (basis.kind == Basis::Kind::steps) {
        if (open < 0 || groups[open].cells * basis.size() > most_cells) {
          open = std::ssize(groups);
          groups.emplace_back();
        }
        groups[open].terms.push_back(term);
        groups[open].cells *= basis.size();
      } else if (basis.size() > 3 * basis.band() + 2) {
        groups.push_back({{term}, basis.size(), basis.band()});
      } else {
        // A spline's functions sum to 1, so its first is left out and derived afterwards.
        const Index skipped = derives_first(basis);
        dense_terms.push_back(term);
        dense_columns.push_back(std::ssize(dense_functions) - skipped);
        for (Index k = skipped; k < basis.size(); ++k) {
          dense_functions.push_back(layout.offset(term) + k);
        }
      }
    }
  }

  static bool derives_first(const Basis& basis) {
    return basis.kind == Basis::Kind::spline && basis.apart() == 0;
  }

  Index width() const { return padded(std::ssize(dense_functions)); }
};

class Accumulator {
 public:
  Accumulator(const Design& design, const Rows& rows, const Plan& plan)
      : design_(design),
        rows_(rows),
        plan_(plan),
        width_(plan.width()),
        dense_(MatrixXd::Zero(width_, width_)) {
    for (const Group& group : plan.groups) {
      mixed_.push_back(MatrixXd::Zero(width_, group.cells));
      tables_.emplace_back();
      for (const Group* other = plan.groups.data(); other < &group + (group.band > 0); ++other) {
        tables_.back().push_back(MatrixXd::Zero(other->cells, group.cells));
      }
    }
  }

  void add_rows(Index begin, Index end) {
    const Index page_rows = std::min(kPageRows, end - begin);
    std::vector<Page> pages;
    for (const Group& group : plan_.groups) {
      pages.push_back({std::vector<std::int32_t>(page_rows), VectorXd(page_rows * group.band)});
    }
    MatrixXd tile(width_, std::min(kBlockRows, page_rows)), weighted;
    for (; begin < end; begin += kPageRows) {
      const Index length = std::min(kPageRows, end - begin);
      for (Index at = 0; at < length; at += kBlockRows) {
        check_interrupt();
        const Index count = std::min(kBlockRows, length - at);
        fill_tile(begin + at, count, tile);
        if (rows_.weights()) {
          weighted = tile.leftCols(count) *
                     VectorXd::Map(rows_.weights() + begin + at, count).asDiagonal();
        }
        const double* left = rows_.weights() ? weighted.data() : tile.data();
        dense().add_cross_products(left, tile.data(), count, width_, dense_.data());
        for (std::size_t g = 0; g < pages.size(); ++g)
          add_mixed(g, begin + at, count, left, pages[g], at);
      }
      for (std::size_t g = 0; g < pages.size(); ++g) {
        check_interrupt();
        for (std::size_t h = 0; h < tables_[g].size(); ++h) {
          add_table(g, h, pages, rows_.weights() ? rows_.weights() + begin : nullptr, length);
        }
      }
    }
  }

  void merge(const Accumulator& other) {
    dense_ += other.dense_;
    for (std::size_t g = 0; g < mixed_.size(); ++g) {
      mixed_[g] += other.mixed_[g];
      for (std::size_t h = 0; h < tables_[g].size(); ++h) tables_[g][h] += other.tables_[g][h];
    }
  }

  MatrixXd assemble() const {
    const Layout& layout = *design_.layout;
    MatrixXd sums = MatrixXd::Zero(layout.size() + 1, layout.size() + 1);
    const std::vector<Index>& dense = plan_.dense_functions;
    for (Index k = 0; k < std::ssize(dense); ++k) {
      for (Index l = 0; l <= k; ++l)
        sums(dense[l], dense[k]) = sums(dense[k], dense[l]) = dense_(l, k);
    }
    std::vector<std::vector<Index>> functions;
    for (const Group& group : plan_.groups) functions.push_back(group.functions(layout));
    for (std::size_t g = 0; g < functions.size(); ++g) unfuse(g, functions, sums);
    for (const Index term : plan_.dense_terms) {
      if (!Plan::derives_first(layout.basis(term))) continue;
      const Index first = layout.offset(term), rest = layout.size(term) - 1;
      sums.col(first) = sums.rightCols(1) - sums.middleCols(first + 1, rest).rowwise().sum();
      sums.row(first) = sums.col(first).transpose().eval();
      sums(first, first) =
          sums(layout.size(), first) - sums.col(first).segment(first + 1, rest).sum();
    }
    return sums;
  }

 private:
  struct Page {
    std::vector<std::int32_t> first;
    VectorXd values;
  };

  // A column of `tile` per row. Terms go last to first: a left-out function lands in the place
  // before its term, so that place is cleared after each spline.
  void fill_tile(Index begin, Index count, MatrixXd& tile) const {
    tile.setZero();
    for (Index k = std::ssize(plan_.dense_terms) - 1; k >= 0; --k) {
      const Index term = plan_.dense_terms[k];
      const Basis& basis = design_.layout->basis(term);
      double x[kBlockRows];
      design_.columns[term].read(begin, count, x, rows_.index());
      double* start = &tile(plan_.dense_columns[k], 0);
      basis.evaluate(x, count, [=, width = width_](Index i, Index first) {
        return start + i * width + first;
      });
      if (Plan::derives_first(basis)) tile.row(plan_.dense_columns[k]).setZero();
    }
    tile.row(0).setOnes();
  }

  // Reads a block of the group into its page, and adds its products with the dense rows.
  void add_mixed(std::size_t g, Index begin, Index count, const double* tile, Page& page,
                 Index at) {
    const Group& group = plan_.groups[g];
    std::int32_t *first = &page.first[at], codes[kBlockRows];
    double* values = page.values.data() + at * group.band;
    design_.read_band(group.terms[0], rows_, begin, count, first, values);
    for (const Index term : std::span(group.terms).subspan(1)) {
      design_.read_band(term, rows_, begin, count, codes, nullptr);
      const auto size = static_cast<std::int32_t>(design_.layout->size(term));
      for (Index i = 0; i < count; ++i) first[i] = first[i] * size + codes[i];
    }
    const double one = 1;
    for (Index k = 0; k < std::max<Index>(group.band, 1); ++k) {
      dense().scatter_rows(tile, count, width_, first, group.band ? values + k : &one, group.band,
                           &mixed_[g](0, k));
    }
  }

  void add_table(std::size_t g, std::size_t h, const std::vector<Page>& pages,
                 const double* weights, Index count) {
    double* __restrict table = tables_[g][h].data();
    const Index stride = tables_[g][h].rows();
    const std::int32_t *major = pages[g].first.data(), *minor = pages[h].first.data();
    const auto add = [&]<Index Outer, Index Inner>(Index outer_band, Index inner_band) {
      const Index outer = Outer < 0 ? outer_band : Outer, inner = Inner < 0 ? inner_band : Inner;
      const double *left = pages[g].values.data(), *right = pages[h].values.data();
      for (Index i = 0; i < count; ++i) {
        double* cell = table + major[i] * stride + minor[i];
        for (Index k = 0; k < std::max<Index>(outer, 1); ++k) {
          const double factor = (weights ? weights[i] : 1) * (outer ? left[i * outer + k] : 1);
          for (Index l = 0; l < std::max<Index>(inner, 1); ++l) {
            cell[k * stride + l] += factor * (inner ? right[i * inner + l] : 1);
          }
        }
      }
    };
    const Index outer = plan_.groups[g].band, inner = plan_.groups[h].band;
    if (outer == 0 && inner == 0) {
      return counting_kernels().count_pairs(major, minor, static_cast<std::int32_t>(stride),
                                            weights, count, table);
    }
    if (outer == 2 && inner == 2) return add.template operator()<2, 2>(2, 2);
    add.template operator()<-1, -1>(outer, inner);
  }

  // Adds each cell of the group's tables to the functions that it stands for.
  void unfuse(std::size_t g, const std::vector<std::vector<Index>>& functions,
              MatrixXd& sums) const {
    const auto of_cell = [&](std::size_t group, Index cell) {
      const std::size_t members = plan_.groups[group].terms.size();
      return std::span(functions[group]).subspan(cell * members, members);
    };
    const auto add = [&](Index k, Index l, double sum) { sums(k, l) += sum, sums(l, k) += sum; };
    for (Index cell = 0; cell < plan_.groups[g].cells; ++cell) {
      for (const Index k : of_cell(g, cell)) {
        for (Index l = 0; l < std::ssize(plan_.dense_functions); ++l) {
          add(k, plan_.dense_functions[l], mixed_[g](l, cell));
        }
        if (plan_.groups[g].band == 0) {
          for (const Index l : of_cell(g, cell)) sums(l, k) += mixed_[g](0, cell);
        }
        for (std::size_t h = 0; h < tables_[g].size(); ++h) {
          const MatrixXd& table = tables_[g][h];
          for (Index other = 0; other < table.rows(); ++other) {
            if (table(other, cell) == 0) continue;
            for (const Index l : of_cell(h, other))
              add(k, l, table(other, cell) * (h == g ? 0.5 : 1));
          }
        }
      }
    }
  }

  const Design& design_;
  const Rows& rows_;
  const Plan& plan_;
  Index width_;
  MatrixXd dense_;                             // the upper triangle
  std::vector<MatrixXd> mixed_;                // per group: dense functions by cells
  std::vector<std::vector<MatrixXd>> tables_;  // per pair of groups; a spline's own comes last
};

}  // namespace

MatrixXd cross_products(const Design& design, const Rows& rows) {
  const Plan plan(*design.layout, rows.count());
  double cells = plan.width();
  for (const Group& group : plan.groups) cells += group.cells;
  const double pairs = plan.groups.size() * (plan.groups.size() + plan.width() + 8.0);
  const double operations = rows.count() * (plan.width() * (plan.width() / 8.0 + 8) + pairs);
  // Slabs depend on the data alone. Each must repay its own set of tables.
  const double worthwhile = std::min(
      {operations / 2e6, operations / (32 * cells * cells), std::max(2.0, 3e6 / (cells * cells))});
  const Index slabs = std::bit_floor(static_cast<std::size_t>(std::clamp(worthwhile, 1.0, 32.0)));
  std::vector<std::unique_ptr<Accumulator>> parts(slabs);
  parallel_for(slabs, operations, [&](Index k) {
    parts[k] = std::make_unique<Accumulator>(design, rows, plan);
    parts[k]->add_rows(rows.count() * k / slabs, rows.count() * (k + 1) / slabs);
  });
  for (Index k = 1; k < slabs; ++k) parts[0]->merge(*parts[k]);
  return parts[0]->assemble();
}

}  // namespace nostra
