// Each object's nearest neighbours at every step, from as few distances as can prove them.
#pragma once

#include <span>
#include <vector>

#include "cosa/distances.hpp"
#include "cosa/pair_queue.hpp"

namespace nostra::cosa {

// The positions of the `count` smallest distances, in rising order of position. Distances that
// differ by rounding alone are tied, and ties go to the lower position.
std::vector<int> nearest(std::span<const double> distances, Index count);

struct Work {
  Index single_pairs = 0, double_pairs = 0, weight_updates = 0;
};

// Keeps bounds on every distance, and measures a pair only if they leave a neighbour in doubt:
// first in single precision and, should doubt remain, in double precision. So the neighbours are
// exactly those that all the distances in double precision would give.
class NeighborSearch {
 public:
  NeighborSearch(const Objects& objects, Index neighbor_count, Work& work);

  // Finds everyone's neighbours, and returns the objects whose neighbours changed. The caller must
  // update the weights of those, and of no others. Eta must not fall between calls.
  std::vector<int> advance(Metric metric);

  // In rising order.
  std::span<const int> neighbors(Index object) const { return neighbors_[object]; }

 private:
  // What is known of one object's neighbours during a step.
  struct Shortlist {
    std::vector<int> certain, doubtful;
  };

  static Index slot(Index a, Index b) { return a > b ? a * (a - 1) / 2 + b : b * (b - 1) / 2 + a; }

  void measure_changed(Metric metric);
  void draw_up_shortlists(Index begin, Index end, float eta);
  void narrow(Index object, float eta);
  void measure_doubtful(Metric metric);
  void settle_doubtful(Metric metric);
  Index doubtful_count() const;

  const Objects& objects_;
  Index neighbor_count_;
  Work& work_;
  std::vector<Bounds> bounds_;  // the lower triangle, by rows
  PairQueue queue_;
  std::vector<std::vector<int>> neighbors_;
  std::vector<Shortlist> shortlists_;
  std::vector<int> changed_;
};

}  // namespace nostra::cosa
