#include "boost/surface_fits.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "boost/pair_tuning.hpp"

namespace nostra {
namespace {

// The best multiple of the product of two shapes, one along each axis.
class Product final : public SurfaceFit {
 public:
  Product(const VectorXd& first, const VectorXd& second, const Table& weights, Lanes ridge) {
    for (const double a : first) {
      for (const double b : second) product_.push_back(a * b);
    }
    Lanes weight = ridge, square = ridge;
    for (std::size_t c = 0; c < weights.size(); ++c)
      weight += weights[c], mean_ += weights[c] * product_[c];
    mean_ /= weight;
    for (std::size_t c = 0; c < weights.size(); ++c)
      square += weights[c] * (product_[c] - mean_) * (product_[c] - mean_);
    precision_ = 1 / square;
  }

  void fit(const Table& sums, Table& out) const override {
    Lanes slope = {};
    for (std::size_t c = 0; c < sums.size(); ++c) slope += sums[c] * (product_[c] - mean_);
    slope *= precision_;
    for (std::size_t c = 0; c < sums.size(); ++c) out[c] = slope * (product_[c] - mean_);
  }

 private:
  std::vector<float> product_;
  Lanes mean_ = {}, precision_;
};

// Added to the weight behind each mean, so that one with few rows moves more slowly than is usual.
Lanes ridge_among(const Table& own, const Table& pooled, Lanes least) {
  Lanes weight = least, sum = {};
  for (std::size_t c = 0; c < own.size(); ++c) weight += own[c], sum += own[c] * pooled[c];
  return least + tuning::kRidgeShare * sum / weight;
}

// For each category of one axis, a multiple of a shape along the other.
class Slopes final : public SurfaceFit {
 public:
  Slopes(const Grid& grid, bool by_first, const VectorXd& shape, const Table& weights, Lanes ridge)
      : shape_(shape.begin(), shape.end()),
        category_step_(by_first ? grid.second.size : 1),
        shape_step_(by_first ? 1 : grid.second.size),
        means_(grid.size() / shape.size()),
        precisions_(means_) {
    Table counts = means_, squares = means_;
    for_each_cell(
        [&](Index c, Index k, float x) { counts[k] += weights[c], means_[k] += weights[c] * x; });
    for (std::size_t k = 0; k < means_.size(); ++k) means_[k] /= counts[k] + 1e-9f;
    for_each_cell([&](Index c, Index k, float x) {
      squares[k] += weights[c] * (x - means_[k]) * (x - means_[k]);
    });
    ridge = ridge_among(counts, squares, ridge);
    df_ = Lanes{};
    for (std::size_t k = 0; k < means_.size(); ++k)
      precisions_[k] = 1 / (squares[k] + ridge), df_ += squares[k] * precisions_[k];
    df_ *= tuning::kDfPerTrace;
  }

  void fit(const Table& sums, Table& out) const override {
    Table slopes(means_.size());
    for_each_cell([&](Index c, Index k, float x) { slopes[k] += sums[c] * (x - means_[k]); });
    for_each_cell(
        [&](Index c, Index k, float x) { out[c] = slopes[k] * precisions_[k] * (x - means_[k]); });
  }

 private:
  // Calls visit(cell, category, the shape there).
  template <class Visit>
  void for_each_cell(const Visit& visit) const {
    for (Index j = 0; j < std::ssize(shape_); ++j) {
      for (Index k = 0; k < std::ssize(means_); ++k)
        visit(k * category_step_ + j * shape_step_, k, shape_[j]);
    }
  }

  std::vector<float> shape_;
  Index category_step_, shape_step_;
  Table means_, precisions_;
};

// How much of its weight a row keeps from one point of the axis to the next.
float decay_along(const PairAxis& axis, double reach) {
  const double steps = axis.size - axis.apart - 1;
  if (steps < 1) return 0;
  const double decay = std::exp(-1 / (reach * steps));
  return decay < tuning::kLeastDecay ? 0 : decay;
}

// The mean of the residuals around each point, with weights that decay with the distance.
class LocalMean final : public SurfaceFit {
 public:
  LocalMean(const Grid& grid, std::pair<float, float> decays, const Table& weights, Lanes ridge)
      : grid_(grid), decays_(decays), inverses_(weights) {
    blur(inverses_);
    ridge = ridge_among(weights, inverses_, ridge);
    df_ = Lanes{};
    for (std::size_t c = 0; c < weights.size(); ++c) {
      inverses_[c] = 1 / (inverses_[c] + ridge);
      df_ += weights[c] * inverses_[c];
    }
    df_ *= tuning::kDfPerTrace;
  }

  void fit(const Table& sums, Table& out) const override {
    blur(out = sums);
    for (std::size_t c = 0; c < out.size(); ++c) out[c] *= inverses_[c];
  }

 private:
  void blur(Table& table) const {
    blur_along(grid_.first, decays_.first, grid_.second.size, grid_.second.size, 1, table.data());
    blur_along(grid_.second, decays_.second, 1, grid_.first.size, grid_.second.size, table.data());
  }

  // Point i becomes the sum over j of decay^|i - j| times point j, by one recursion each way.
  // Points are `step` apart, and so are `lines` parallel lines of them `gap` apart.
  static void blur_along(const PairAxis& axis, float decay, Index step, Index lines, Index gap,
                         Lanes* table) {
    if (decay == 0) return;
    const float own = 1 - decay * decay;
    for (Index i = axis.apart + 1; i < axis.size; ++i) {
      Lanes* at = table + i * step;
      for (Index line = 0; line < lines; ++line, at += gap) *at += decay * at[-step];
    }
    for (Index i = axis.size - 2; i >= axis.apart; --i) {
      Lanes* at = table + i * step;
      for (Index line = 0; line < lines; ++line, at += gap) *at = own * *at + decay * at[step];
    }
  }

  Grid grid_;
  std::pair<float, float> decays_;
  Table inverses_;
};

// Four means: one cut across the trunk's axis, and on each side of it a cut across the other.
class Tree final : public SurfaceFit {
 public:
  Tree(const Grid& grid, bool trunk_is_first, const Table& weights, Lanes ridge)
      : trunk_(trunk_is_first ? grid.first.size : grid.second.size),
        branch_(grid.size() / trunk_),
        trunk_step_(trunk_is_first ? branch_ : 1),
        branch_step_(trunk_is_first ? 1 : trunk_),
        inverses_(grid.size()) {
    Table running(weights.size());
    accumulate(weights, running);
    for (Index i = 0; i + 1 < trunk_; ++i) {
      for (Index j = 0; j < branch_; ++j) {
        Leaves& leaves = inverses_[i * branch_ + j] = leaves_at(running, i, j);
        for (Lanes& leaf : leaves) leaf = 1 / ((leaf > 0 ? leaf : 0) + ridge);
      }
    }
    const double cuts = std::log(trunk_ - 1.0) + 2 * std::log(std::max(branch_ - 1.0, 1.0));
    df_ *= float((branch_ > 1 ? 3 : 1) + tuning::kTreeSearchCost * cuts);
  }

  void fit(const Table& sums, Table& out) const override {
    accumulate(sums, out);
    Lanes best = {}, cut = {}, low_cut = {}, high_cut = {};
    for (Index i = 0; i + 1 < trunk_; ++i) {
      Lanes low = {}, high = {}, low_at = {}, high_at = {}, at = {};
      for (Index j = 0; j < branch_; ++j, at += 1) {
        const Leaves sum = leaves_at(out, i, j), &inverse = inverses_[i * branch_ + j];
        const auto gain = [&](int k) { return sum[k] * sum[k] * inverse[k]; };
        const Lanes below = gain(0) + gain(1), above = gain(2) + gain(3);
        low_at = below > low ? at : low_at, low = below > low ? below : low;
        high_at = above > high ? at : high_at, high = above > high ? above : high;
      }
      const auto wins = low + high > best;
      best = wins ? low + high : best, cut = wins ? Lanes{} + float(i) : cut;
      low_cut = wins ? low_at : low_cut, high_cut = wins ? high_at : high_cut;
    }
    Leaves means = {};
    for (Index lane = 0; lane < kLanes; ++lane) {
      for (int k = 0; k < 4; ++k) {
        const Index i = cut[lane], j = (k < 2 ? low_cut : high_cut)[lane];
        means[k][lane] = leaves_at(out, i, j)[k][lane] * inverses_[i * branch_ + j][k][lane];
      }
    }
    for (Index i = 0; i < trunk_; ++i) {
      const auto is_low = float(i) <= cut;
      const Lanes last = is_low ? low_cut : high_cut;
      const Lanes before = is_low ? means[0] : means[2], after = is_low ? means[1] : means[3];
      Lanes at = {};
      for (Index j = 0; j < branch_; ++j, at += 1)
        out[i * trunk_step_ + j * branch_step_] = at <= last ? before : after;
    }
  }

 private:
  using Leaves = std::array<Lanes, 4>;

  // running(i, j), with j fastest, is the sum of the table up to and including that point.
  void accumulate(const Table& table, Table& running) const {
    for (Index i = 0; i < trunk_; ++i) {
      Lanes sum = {};
      for (Index j = 0; j < branch_; ++j) {
        sum += table[i * trunk_step_ + j * branch_step_];
        running[i * branch_ + j] = i > 0 ? running[(i - 1) * branch_ + j] + sum : sum;
      }
    }
  }

  // The sums in the four quarters, if both cuts fall just after the point (i, j).
  Leaves leaves_at(const Table& running, Index i, Index j) const {
    const Lanes corner = running[i * branch_ + j], low = running[i * branch_ + branch_ - 1];
    const Lanes beside = running[(trunk_ - 1) * branch_ + j] - corner;
    return {corner, low - corner, beside, running.back() - low - beside};
  }

  Index trunk_, branch_, trunk_step_, branch_step_;
  std::vector<Leaves> inverses_;
};

}  // namespace

SurfaceFits::SurfaceFits(const Grid& grid, const LaneRows& curvatures, Lanes row_weight,
                         Detail detail) {
  grid.sum(curvatures, weights_);
  const Lanes ridge = row_weight * tuning::kRidgeRows;
  for (const auto& first : grid.first.shapes.colwise()) {
    for (const auto& second : grid.second.shapes.colwise())
      fits_.push_back(std::make_unique<Product>(first, second, weights_, ridge));
  }
  for (const bool by_first : {true, false}) {
    const PairAxis &by = by_first ? grid.first : grid.second,
                   &along = by_first ? grid.second : grid.first;
    if (by.size < 3 || by.apart < by.size) continue;
    for (const auto& shape : along.shapes.colwise())
      fits_.push_back(std::make_unique<Slopes>(grid, by_first, shape, weights_, ridge));
  }
  std::vector<std::pair<float, float>> tried;
  for (const auto& [first, second] : tuning::kReaches) {
    if (detail == Detail::smooth && std::min(first, second) < tuning::kMedium) continue;
    const std::pair decays(decay_along(grid.first, first), decay_along(grid.second, second));
    if (std::ranges::find(tried, decays) != tried.end()) continue;
    fits_.push_back(std::make_unique<LocalMean>(grid, tried.emplace_back(decays), weights_, ridge));
  }
  for (const bool trunk_is_first : {true, false}) {
    if ((trunk_is_first ? grid.first : grid.second).size > 1 && grid.size() > 4 &&
        detail != Detail::smooth)
      fits_.push_back(std::make_unique<Tree>(grid, trunk_is_first, weights_, ridge));
  }
}

Lanes SurfaceFits::gain(const Table& sums, const Table& table) const {
  Lanes fall = {};
  for (std::size_t c = 0; c < sums.size(); ++c)
    fall += table[c] * (sums[c] + sums[c] - weights_[c] * table[c]);
  return fall;
}

Lanes SurfaceFits::propose(const Table& sums, Table& best, Table& room) const {
  best.assign(sums.size(), Lanes{});
  room.resize(sums.size());
  Lanes best_merit = {};
  for (const auto& fit : fits_) {
    fit->fit(sums, room);
    const Lanes merit = gain(sums, room) / (fit->df() > 1 ? fit->df() : 1);
    const auto wins = merit > best_merit;
    if (!any(wins)) continue;
    best_merit = wins ? merit : best_merit;
    for (std::size_t c = 0; c < sums.size(); ++c) best[c] = wins ? room[c] : best[c];
  }
  return best_merit;
}

}  // namespace nostra
