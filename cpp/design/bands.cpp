#include "design/bands.hpp"

namespace nostra {

Bands::Bands(const Design& design, const Rows& rows, Index term) {
  const Basis& basis = design.layout->basis(term);
  functions_ = basis.size();
  width_ = basis.band();
  stored_ = basis.spans_constant() && width_ <= 2 ? width_ - 1 : width_;
  if (basis.size() > 1 || basis.spans_constant()) first_.resize(rows.count());
  values_.resize(rows.count() * stored_);
  for (Index begin = 0; begin < rows.count(); begin += kBlockRows) {
    const Index count = std::min(kBlockRows, rows.count() - begin);
    std::int32_t unused[kBlockRows];
    double pairs[2 * kBlockRows];
    double* values = values_.data() + begin * stored_;
    design.read_band(term, rows, begin, count, first_.empty() ? unused : &first_[begin],
                     stored_ < width_ ? pairs : values);
    if (stored_ == 1 && width_ == 2) {
      for (Index i = 0; i < count; ++i) values[i] = pairs[2 * i + 1];
    }
  }
}

// An addition to a sum must wait for the last one to it, and longer still if the two bands overlap
// in part. So the usual terms first add into scratch cells, which rows seldom share.
void Bands::add_products(const double* v, Index begin, Index end, double* __restrict sums) const {
  constexpr Index kCells = 520, kLanes = 4;
  double cells[kCells];
  const std::int32_t* first = first_.data();
  if (const double* line = plain_line()) {
    sums[0] += dot(line + begin, v + begin, end - begin);
  } else if (stored_ == 0 && kLanes * functions_ <= std::min(kCells, (end - begin) / 2)) {
    std::fill_n(cells, kLanes * functions_, 0.0);  // consecutive rows take turns among the lanes
    Index i = begin;
    for (; i + kLanes <= end; i += kLanes) {
      for (Index lane = 0; lane < kLanes; ++lane)
        cells[kLanes * first[i + lane] + lane] += v[i + lane];
    }
    for (; i < end; ++i) sums[first[i]] += v[i];
    for (Index f = 0; f < functions_; ++f)
      sums[f] += Eigen::Vector<double, kLanes>::Map(cells + kLanes * f).sum();
  } else if (stored_ == 1 && 2 * functions_ <= kCells) {
    std::fill_n(cells, 2 * functions_, 0.0);  // for each first function, a pair of its own
    const double* second = values_.data();
    for (Index i = begin; i < end; ++i) {
      const double share = second[i] * v[i];
      Eigen::Vector2d::Map(cells + 2 * first[i]) += Eigen::Vector2d(v[i] - share, share);
    }
    for (Index f = 0; f + 1 < functions_; ++f)
      sums[f] += cells[2 * f], sums[f + 1] += cells[2 * f + 1];
  } else {
    for_each(begin, end, [=](Index i, Index function, const double* values, auto width) {
      const double value = v[i];
      for (Index k = 0; k < width; ++k) sums[function + k] += values[k] * value;
    });
  }
}

TermBands read_bands(const Design& design, const Rows& rows) {
  const Index terms = design.layout->terms();
  auto bands = std::make_shared<std::vector<Bands>>(terms);
  parallel_for(terms, 12.0 * rows.count() * terms,
               [&](Index term) { (*bands)[term] = Bands(design, rows, term); });
  return bands;
}

TermBands shared_bands(const Design& design) {
  BandCache& cache = *design.band_cache;
  if (const std::lock_guard lock(cache.mutex); TermBands bands = cache.bands.lock()) return bands;
  // Reading may be interrupted, which calls into Python, so it happens outside the lock.
  const TermBands bands = read_bands(design, Rows(design.total_rows(), nullptr));
  const std::lock_guard lock(cache.mutex);
  if (TermBands earlier = cache.bands.lock()) return earlier;
  cache.bands = bands;
  return bands;
}

}  // namespace nostra
