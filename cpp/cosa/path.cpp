#include "cosa/path.hpp"

#include <algorithm>
#include <stdexcept>

#include "cosa/weights.hpp"

namespace nostra::cosa {
namespace {

void check(const Settings& settings, Index candidates) {
  if (settings.neighbor_count < 1 || settings.neighbor_count > candidates) {
    throw std::invalid_argument("the number of neighbours must be between 1 and the other objects");
  }
  const bool is_rising = settings.step_count >= 0 && settings.relax >= 0;
  const double last = settings.metric_after(settings.step_count).eta;
  if (!(is_rising && settings.lambda >= 1e-12 && last <= 1e30)) {
    throw std::invalid_argument("eta must start at 1e-12 or more, and rise to at most 1e30");
  }
}

void update_weights(Objects& objects, const Settings& settings, Work& work,
                    const std::function<void()>& after_step) {
  const WeightRule rule(settings.neighbor_count, settings.lambda);
  NeighborSearch search(objects, settings.neighbor_count, work);
  for (int step = 0; step < settings.step_count; ++step) {
    const std::vector<int> changed = search.advance(settings.metric_after(step));
    const Index count = std::ssize(changed);
    parallel_for(count, rule.operations_per_attribute() * count * objects.width(),
                 [&](Index i) { rule.update(objects, changed[i], search.neighbors(changed[i])); });
    work.weight_updates += count;
    if (after_step) after_step();
  }
}

void write_distances(const Objects& objects, Metric metric, Work& work, double* distances) {
  const Index size = objects.size();
  const double cells = static_cast<double>(size) * size;
  PairQueue queue(size);
  parallel_chunks(size, 64, 5 * cells, [&](Index begin, Index end) {
    for (Index object = begin; object < end; ++object) {
      distances[object * size + object] = 0;
      for (Index other = object + 1; other < size; ++other) queue.add(object, other);
    }
  });
  std::atomic<bool> has_undefined = false;
  work.double_pairs +=
      queue.drain<double>(objects, metric, cells / 2, [&](Pair pair, const Measurement& found) {
        distances[pair.first * size + pair.second] = found.distance;
        distances[pair.second * size + pair.first] = found.distance;
        if (found.distance == INFINITY) has_undefined = true;
      });
  if (!has_undefined) return;
  const std::span all(distances, size * size);
  double largest = 0;
  for (const double distance : all) largest = std::max(largest, distance < INFINITY ? distance : 0);
  std::ranges::replace(all, INFINITY, largest);
}

}  // namespace

Work run_path(Objects& objects, const Settings& settings, double* distances,
              const std::function<void()>& after_step) {
  check(settings, objects.size() - 1);
  Work work;
  update_weights(objects, settings, work, after_step);
  write_distances(objects, settings.metric_after(settings.step_count), work, distances);
  return work;
}

void place_newcomers(const Objects& objects, Index known, const Settings& settings,
                     double* distances) {
  check(settings, known);
  const Index count = objects.size() - known;
  parallel_for(count, 20.0 * count * known * objects.width(), [&](Index i) {
    std::vector<Pair> pairs(known);
    for (int other = 0; other < known; ++other) pairs[other] = {static_cast<int>(known + i), other};
    const auto found = measure<double>(objects, settings.metric_after(settings.step_count), pairs);
    std::ranges::transform(found, distances + i * known, &Measurement::distance);
  });
}

}  // namespace nostra::cosa
