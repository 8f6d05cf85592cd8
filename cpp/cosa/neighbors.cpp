#include "cosa/neighbors.hpp"

#include <algorithm>
#include <numeric>

namespace nostra::cosa {
namespace {

constexpr double kTie = 1e-12;  // relative; far inside the slack of any bounds

// The value of a rank, from 0.
template <class T>
T order_statistic(std::vector<T> values, Index rank) {
  std::ranges::nth_element(values, values.begin() + rank);
  return values[rank];
}

}  // namespace

std::vector<int> nearest(std::span<const double> distances, Index count) {
  const double last = order_statistic<double>({distances.begin(), distances.end()}, count - 1);
  const auto is_nearer = [&](double distance) { return distance < last * (1 - kTie); };
  Index places_for_ties = count - std::ranges::count_if(distances, is_nearer);
  std::vector<int> chosen;
  for (int i = 0; i < std::ssize(distances); ++i) {
    const bool is_near = !(distances[i] > last * (1 + kTie));
    if (is_nearer(distances[i]) || (is_near && places_for_ties-- > 0)) chosen.push_back(i);
  }
  return chosen;
}

NeighborSearch::NeighborSearch(const Objects& objects, Index neighbor_count, Work& work)
    : objects_(objects),
      neighbor_count_(neighbor_count),
      work_(work),
      bounds_(slot(objects.size(), 0)),
      queue_(objects.size()),
      neighbors_(objects.size()),
      shortlists_(objects.size()),
      changed_(objects.size()) {
  std::iota(changed_.begin(), changed_.end(), 0);
}

std::vector<int> NeighborSearch::advance(Metric metric) {
  const Index size = objects_.size();
  measure_changed(metric);
  parallel_chunks(size, 16, 8.0 * size * size, [&](Index begin, Index end) {
    draw_up_shortlists(begin, end, static_cast<float>(metric.eta));
  });
  measure_doubtful(metric);
  settle_doubtful(metric);

  changed_.clear();
  for (int object = 0; object < size; ++object) {
    std::vector<int>& found = shortlists_[object].certain;
    std::ranges::sort(found);
    if (found == neighbors_[object]) continue;
    neighbors_[object] = found;
    changed_.push_back(object);
  }
  return changed_;
}

// New weights void the bounds of all an object's pairs.
void NeighborSearch::measure_changed(Metric metric) {
  const Index size = objects_.size();
  const double expected = static_cast<double>(size) * std::ssize(changed_);
  parallel_chunks(size, 64, 10 * expected, [&](Index begin, Index end) {
    for (Index object = begin; object < end; ++object) {
      const bool is_changed = std::ranges::binary_search(changed_, object);
      for (const int other : changed_) {
        if (!is_changed || object < other) queue_.add(object, other);
      }
    }
  });
  work_.single_pairs +=
      queue_.drain<float>(objects_, metric, expected, [&](Pair pair, const Measurement& found) {
        bounds_[slot(pair.first, pair.second)] = found.bounds;
      });
}

// No one can be a neighbour who is surely farther than all the last step's neighbours. Objects
// are taken a few at a time, since a column of the triangle alone would waste the cache.
void NeighborSearch::draw_up_shortlists(Index begin, Index end, float eta) {
  std::vector<float> limits(end - begin);
  for (Index object = begin; object < end; ++object) {
    float& limit = limits[object - begin];
    limit = neighbors_[object].empty() ? INFINITY : 0;
    for (const int other : neighbors_[object]) {
      limit = std::max(limit, bounds_[slot(object, other)].upper(eta));
    }
    shortlists_[object].certain.clear();
    const Bounds* row = bounds_.data() + slot(object, 0);
    for (int other = 0; other < object; ++other) {
      if (row[other].lower(eta) <= limit) shortlists_[object].doubtful.push_back(other);
    }
  }
  for (int other = begin + 1; other < objects_.size(); ++other) {
    const Bounds* row = bounds_.data() + slot(other, 0);
    for (Index object = begin; object < std::min<Index>(end, other); ++object) {
      if (row[object].lower(eta) <= limits[object - begin]) {
        shortlists_[object].doubtful.push_back(other);
      }
    }
  }
  for (Index object = begin; object < end; ++object) narrow(object, eta);
}

// With m places open, a candidate is in if it is surely nearer than the (m + 1)-th can be, and
// out if it is surely farther than the m-th can be.
void NeighborSearch::narrow(Index object, float eta) {
  auto& [certain, doubtful] = shortlists_[object];
  const Index places = neighbor_count_ - std::ssize(certain);
  if (std::ssize(doubtful) > places) {
    std::vector<float> lowers(doubtful.size()), uppers(doubtful.size());
    for (Index i = 0; i < std::ssize(doubtful); ++i) {
      const Bounds& bounds = bounds_[slot(object, doubtful[i])];
      lowers[i] = bounds.lower(eta);
      uppers[i] = bounds.upper(eta);
    }
    const float first_out = order_statistic(lowers, places);
    const float last_in = order_statistic(uppers, places - 1);
    std::vector<int> remaining;
    for (Index i = 0; i < std::ssize(doubtful); ++i) {
      if (uppers[i] < first_out) {
        certain.push_back(doubtful[i]);
      } else if (lowers[i] <= last_in) {
        remaining.push_back(doubtful[i]);
      }
    }
    doubtful = std::move(remaining);
  }
  if (std::ssize(certain) + std::ssize(doubtful) == neighbor_count_) {
    certain.insert(certain.end(), doubtful.begin(), doubtful.end());
    doubtful.clear();
  }
}

void NeighborSearch::measure_doubtful(Metric metric) {
  const auto eta = static_cast<float>(metric.eta);
  const Index expected = doubtful_count();
  parallel_chunks(objects_.size(), 64, 20.0 * expected, [&](Index begin, Index end) {
    for (Index object = begin; object < end; ++object) {
      for (const Index other : shortlists_[object].doubtful) {
        if (bounds_[slot(object, other)].measured_at(eta)) continue;
        queue_.add(std::min(object, other), std::max(object, other));
      }
    }
  });
  work_.single_pairs +=
      queue_.drain<float>(objects_, metric, expected, [&](Pair pair, const Measurement& found) {
        bounds_[slot(pair.first, pair.second)] = found.bounds;
      });
  parallel_chunks(objects_.size(), 64, 50.0 * expected, [&](Index begin, Index end) {
    for (Index object = begin; object < end; ++object) narrow(object, eta);
  });
}

void NeighborSearch::settle_doubtful(Metric metric) {
  const Index expected = doubtful_count();
  if (expected == 0) return;
  std::vector<std::vector<double>> distances(objects_.size());
  for (Index object = 0; object < objects_.size(); ++object) {
    distances[object].resize(shortlists_[object].doubtful.size());
    for (const Index other : shortlists_[object].doubtful) {
      queue_.add(std::min(object, other), std::max(object, other));
    }
  }
  const auto record = [&](int object, int other, double distance) {
    const std::vector<int>& doubtful = shortlists_[object].doubtful;
    const auto place = std::ranges::lower_bound(doubtful, other);
    if (place != doubtful.end() && *place == other) {
      distances[object][place - doubtful.begin()] = distance;
    }
  };
  work_.double_pairs +=
      queue_.drain<double>(objects_, metric, expected, [&](Pair pair, const Measurement& found) {
        bounds_[slot(pair.first, pair.second)] = found.bounds;
        record(pair.first, pair.second, found.distance);
        record(pair.second, pair.first, found.distance);
      });
  for (Index object = 0; object < objects_.size(); ++object) {
    auto& [certain, doubtful] = shortlists_[object];
    if (doubtful.empty()) continue;
    for (const int i : nearest(distances[object], neighbor_count_ - std::ssize(certain))) {
      certain.push_back(doubtful[i]);
    }
    doubtful.clear();
  }
}

Index NeighborSearch::doubtful_count() const {
  Index count = 0;
  for (const Shortlist& shortlist : shortlists_) count += std::ssize(shortlist.doubtful);
  return count;
}

}  // namespace nostra::cosa
