// Pairs waiting to be measured, in an order that suits the cache.
#pragma once

#include <atomic>
#include <bit>
#include <cstdint>
#include <vector>

#include "cosa/distances.hpp"
#include "support/parallel.hpp"

namespace nostra::cosa {

// A set of ordered pairs. Those whose first objects lie in one stripe of eight are measured
// together, so that the stripe stays in the cache and each second object is fetched once.
class PairQueue {
 public:
  explicit PairQueue(Index objects)
      : objects_(objects),
        stripes_((objects + kStripe - 1) / kStripe),
        masks_(stripes_ * objects) {}

  // Safe from several threads.
  void add(Index first, Index second) {
    masks_[first / kStripe * objects_ + second].fetch_or(1 << first % kStripe,
                                                         std::memory_order_relaxed);
  }

  // Empties the queue, calling use(pair, measurement) from several threads. `expected` is roughly
  // the number of pairs; the result is the exact number.
  template <class T, class Use>
  Index drain(const Objects& objects, Metric metric, double expected, const Use& use) {
    if (expected == 0) return 0;
    std::atomic<Index> count = 0;
    parallel_for(stripes_, expected * (objects.width() + 100) * sizeof(T), [&](Index stripe) {
      const std::vector<Pair> pairs = take(stripe);
      const std::vector<Measurement> measurements = measure<T>(objects, metric, pairs);
      for (Index i = 0; i < std::ssize(pairs); ++i) use(pairs[i], measurements[i]);
      count += std::ssize(pairs);
    });
    return count;
  }

 private:
  static constexpr Index kStripe = 8;

  std::vector<Pair> take(Index stripe) {
    std::vector<Pair> pairs;
    std::atomic<std::uint8_t>* masks = &masks_[stripe * objects_];
    for (int second = 0; second < objects_; ++second) {
      unsigned mask = masks[second].load(std::memory_order_relaxed);
      if (mask != 0) masks[second].store(0, std::memory_order_relaxed);
      for (; mask != 0; mask &= mask - 1) {
        pairs.push_back({static_cast<int>(stripe * kStripe) + std::countr_zero(mask), second});
      }
    }
    return pairs;
  }

  Index objects_, stripes_;
  std::vector<std::atomic<std::uint8_t>> masks_;  // per stripe and second object, a bit per first
};

}  // namespace nostra::cosa
