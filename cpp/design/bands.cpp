#include "design/bands.hpp"

namespace nostra {

Bands::Bands(const Design& design, const Rows& rows, Index term) {
  const Basis& basis = design.layout->basis(term);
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
