#include "objective/features.hpp"

#include "simd/ramps.hpp"

namespace nostra {
namespace {

// The indicators of every combination of a few terms' categories. A row then has one code for all.
class FusedSteps final : public Features {
 public:
  static constexpr Index kMostCells = 512;

  FusedSteps(const Design& design, const Rows& rows, std::vector<Index> terms)
      : layout_(*design.layout),
        terms_(std::move(terms)),
        cells_(std::make_unique_for_overwrite<std::uint16_t[]>(rows.count())) {
    for (const Index term : terms_) size_ *= layout_.size(term);
    for (Index begin = 0; begin < rows.count(); begin += kBlockRows) {
      const Index count = std::min(kBlockRows, rows.count() - begin);
      std::uint16_t cells[kBlockRows] = {};
      for (const Index term : terms_) {
        std::int32_t codes[kBlockRows];
        design.read_band(term, rows, begin, count, codes, nullptr);
        const auto categories = static_cast<std::uint16_t>(layout_.size(term));
        for (Index i = 0; i < count; ++i) cells[i] = cells[i] * categories + codes[i];
      }
      std::copy_n(cells, count, &cells_[begin]);
    }
  }

  Index size() const override { return size_; }

  void tabulate(const double* c, double* table) const override {
    std::fill_n(table, size_, 0.0);
    for_each_member([=](Index cell, Index function) { table[cell] += c[function]; });
  }

  void collect(const double* sums, double* products) const override {
    for_each_member([=](Index cell, Index function) { products[function] += sums[cell]; });
  }

  void read(FeatureBlock&) const override {}

  void add_values(const FeatureBlock& block, const double* __restrict table,
                  double* __restrict out) const override {
    const std::uint16_t* cells = &cells_[block.begin];
    for (Index i = 0; i < block.count; ++i) out[i] += table[cells[i]];
  }

  void add_products(const FeatureBlock& block, const double* __restrict factors,
                    double* __restrict sums) const override {
    const std::uint16_t* cells = &cells_[block.begin];
#pragma GCC unroll 4
    for (Index i = 0; i < block.count; ++i) sums[cells[i]] += factors[i];
  }

 private:
  // Runs visit(cell, function) for each term's function in each cell.
  template <class Visit>
  void for_each_member(const Visit& visit) const {
    Index run = size_;  // of neighbouring cells that share the term's category
    for (const Index term : terms_) {
      run /= layout_.size(term);
      for (Index cell = 0; cell < size_;) {
        for (Index function = layout_.offset(term); function < layout_.offset(term + 1); ++function)
          for (Index k = 0; k < run; ++k) visit(cell++, function);
      }
    }
  }

  const Layout& layout_;
  std::vector<Index> terms_;
  Index size_ = 1;
  std::unique_ptr<std::uint16_t[]> cells_;
};

// A continuous spline with few pieces: the constant, the indicators of values apart, and ramps.
class RampFeatures final : public Features {
 public:
  static bool suits(const Basis& basis) {
    const Index pieces = std::ssize(basis.spline.breaks()) - 1, degree = basis.spline.degree();
    const bool knots_differ = basis.spline.size() == degree + pieces;
    return basis.kind == Basis::Kind::spline && !basis.is_periodic() && knots_differ &&
           degree >= 1 && degree <= kMostRampDegree && pieces <= 12;
  }

  RampFeatures(const Design& design, const Rows& rows, Index term)
      : basis_(design.layout->basis(term)),
        column_(design.columns[term]),
        rows_(rows),
        offset_(design.layout->offset(term)),
        first_ramp_(1 + basis_.apart()),
        ramps_{basis_.spline.breaks().data(), std::ssize(basis_.spline.breaks()) - 1,
               basis_.spline.degree()},
        map_(MatrixXd::Zero(first_ramp_ + ramps_.pieces * ramps_.degree, basis_.size())) {
    // At the lower end only the first B-spline is not 0. Values apart are read as lying there.
    const Index apart = basis_.apart();
    map_(0, apart) = 1;
    for (Index k = 0; k < apart; ++k) map_(1 + k, k) = 1, map_(1 + k, apart) = -1;
    for (Index k = 0; k < basis_.spline.size(); ++k) {
      const VectorXd alone = VectorXd::Unit(basis_.spline.size(), k);
      const MatrixXd pieces = basis_.spline.pieces(alone.data());
      for (Index p = 0, feature = first_ramp_; p < ramps_.pieces; ++p) {
        const double width = ramps_.breaks[p + 1] - ramps_.breaks[p];
        for (int power = 1; power <= ramps_.degree; ++power)
          map_(feature++, apart + k) = pieces(power, p) * std::pow(width, power);
      }
    }
  }

  Index size() const override { return map_.rows(); }

  void tabulate(const double* c, double* table) const override {
    VectorXd::Map(table, size()).noalias() = map_ * VectorXd::Map(c + offset_, map_.cols());
  }

  void collect(const double* sums, double* products) const override {
    for (Index k = 0; k < map_.cols(); ++k) products[offset_ + k] += dot(&map_(0, k), sums, size());
  }

  // The places are pairs: a row that holds a value apart, and its feature.
  void read(FeatureBlock& block) const override {
    block.values.resize(kBlockRows);
    column_.read(block.begin, block.count, block.values.data(), rows_.index());
    block.places.clear();
    for (Index i = 0; i < block.count && first_ramp_ > 1; ++i) {
      const Index indicator = basis_.indicator_of(block.values[i]);
      if (indicator < 0) continue;
      block.places.push_back(i), block.places.push_back(1 + indicator);
      block.values[i] = NAN;
    }
  }

  void add_values(const FeatureBlock& block, const double* table, double* out) const override {
    VectorXd::Map(out, block.count).array() += table[0];
    for (std::size_t k = 0; k < block.places.size(); k += 2)
      out[block.places[k]] += table[block.places[k + 1]];
    kernels_.add_values(ramps_, table + first_ramp_, block.values.data(), padded(block.count), out);
  }

  void add_products(const FeatureBlock& block, const double* factors, double* sums) const override {
    sums[0] += VectorXd::Map(factors, block.count).sum();
    for (std::size_t k = 0; k < block.places.size(); k += 2)
      sums[block.places[k + 1]] += factors[block.places[k]];
    kernels_.add_products(ramps_, factors, block.values.data(), padded(block.count),
                          sums + first_ramp_);
  }

 private:
  const RampKernels& kernels_ = ramp_kernels();
  const Basis& basis_;
  const Column& column_;
  const Rows& rows_;
  Index offset_, first_ramp_;
  Ramps ramps_;
  MatrixXd map_;  // features by functions
};

// Any other term: its own basis functions, a band at a time.
class BandFeatures final : public Features {
 public:
  BandFeatures(const Design& design, const Rows& rows, Index term)
      : design_(design),
        rows_(rows),
        term_(term),
        offset_(design.layout->offset(term)),
        size_(design.layout->size(term)),
        band_(design.layout->basis(term).band()) {}

  Index size() const override { return size_; }

  void tabulate(const double* c, double* table) const override {
    std::copy_n(c + offset_, size_, table);
  }

  void collect(const double* sums, double* products) const override {
    add_scaled(1, sums, products + offset_, size_);
  }

  void read(FeatureBlock& block) const override {
    block.places.resize(block.count);
    block.values.resize(block.count * band_, 1);  // steps leave their values as they are
    design_.read_band(term_, rows_, block.begin, block.count, block.places.data(),
                      block.values.data());
  }

  void add_values(const FeatureBlock& block, const double* table, double* out) const override {
    if (size_ == 1) return add_scaled(table[0], block.values.data(), out, block.count);
    for (Index i = 0; i < block.count; ++i)
      out[i] += dot(&block.values[i * band_], table + block.places[i], band_);
  }

  void add_products(const FeatureBlock& block, const double* factors, double* sums) const override {
    if (size_ == 1) return void(sums[0] += dot(block.values.data(), factors, block.count));
    for (Index i = 0; i < block.count; ++i)
      add_scaled(factors[i], &block.values[i * band_], sums + block.places[i], band_);
  }

 private:
  const Design& design_;
  const Rows& rows_;
  Index term_, offset_, size_, band_;
};

}  // namespace

std::vector<std::unique_ptr<Features>> features_of(const Design& design, const Rows& rows,
                                                   std::span<const Index> terms) {
  // A table of cells must repay its making.
  const Index most_cells = std::min(rows.count() / 16, FusedSteps::kMostCells);
  std::vector<std::vector<Index>> groups;
  std::vector<std::unique_ptr<Features>> features;
  Index cells = 0;  // of the last group
  for (const Index term : terms) {
    const Basis& basis = design.layout->basis(term);
    if (basis.kind == Basis::Kind::steps && basis.size() <= UINT16_MAX) {
      if (groups.empty() || cells * basis.size() > most_cells) groups.emplace_back(), cells = 1;
      groups.back().push_back(term);
      cells *= basis.size();
    } else if (RampFeatures::suits(basis)) {
      features.push_back(std::make_unique<RampFeatures>(design, rows, term));
    } else {
      features.push_back(std::make_unique<BandFeatures>(design, rows, term));
    }
  }
  const std::size_t first = features.size();
  features.resize(first + groups.size());
  parallel_for(std::ssize(groups), 2.0 * rows.count() * groups.size(), [&](Index g) {
    features[first + g] = std::make_unique<FusedSteps>(design, rows, groups[g]);
  });
  return features;
}

}  // namespace nostra
