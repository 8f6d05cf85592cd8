#include "data/summary.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <memory>
#include <stdexcept>

#include "simd/counting.hpp"
#include "support/interrupt.hpp"
#include "support/parallel.hpp"

namespace nostra {
namespace {

// A column with no more distinct values than this gets a complete summary.
constexpr Index kFewValues = 1024;

struct Weighted {
  double value, weight;
};

// Sorts the values and appends them to the summary, merging equal ones.
void append_sorted(std::vector<Weighted>& items, Summary& summary) {
  std::sort(items.begin(), items.end(), [](auto a, auto b) { return a.value < b.value; });
  for (const auto [value, weight] : items) {
    if (summary.values.empty() || summary.values.back() != value) {
      summary.values.push_back(value);
      summary.weights.push_back(0);
    }
    summary.weights.back() += weight;
  }
}

// One pass over a column. Each gives the summary, or names the pass that must follow.
class Pass {
 public:
  explicit Pass(const SummaryRequest& request) : request_(request) {}
  virtual ~Pass() = default;
  virtual void read(Index begin, Index count, const double* weights) = 0;
  virtual std::unique_ptr<Pass> finish(Summary& summary) = 0;

 protected:
  template <class Visit>
  void for_each_present(Index begin, Index count, const double* weights, const Visit& visit) {
    double values[kBlockRows];
    request_.column.read(begin, count, values);
    for (Index i = 0; i < count; ++i) {
      const double weight = weights ? weights[begin + i] : 1;
      if (std::isnan(values[i])) [[unlikely]] {
        missing_ += weight;
      } else {
        visit(values[i], weight);
      }
    }
  }

  // Runs visit(bucket, value, weight), where missing values have the bucket after the last.
  template <class Visit>
  void for_each_bucket(Buckets buckets, Index begin, Index count, const double* weights,
                       const Visit& visit) {
    if (count <= 0) return;
    double values[kBlockRows];
    std::int32_t found[kBlockRows];
    request_.column.read(begin, count, values);
    counting_kernels().find_buckets(values, count, buckets, found, range_);
    for (Index i = 0; i < count; ++i) visit(found[i], values[i], weights ? weights[begin + i] : 1);
  }

  const SummaryRequest& request_;
  double missing_ = 0, range_[2] = {INFINITY, -INFINITY};
};

// Counts two rows at a time where it can, in a square table. Place 0 is for missing values.
class CountCodes final : public Pass {
 public:
  explicit CountCodes(const SummaryRequest& request)
      : Pass(request),
        size_(static_cast<std::int32_t>(request.n_categories + 1)),
        singles_(size_) {}

  void read(Index begin, Index count, const double* weights) override {
    std::int32_t codes[kBlockRows];
    request_.column.read_codes(begin, count, request_.n_categories, -1, codes);
    for (Index i = 0; i < count; ++i) ++codes[i];
    const auto count_pairs = counting_kernels().count_pairs;
    if (weights || size_ > kFewCodes || count % 2) {
      return count_pairs(codes, codes, 0, weights ? weights + begin : nullptr, count,
                         singles_.data());
    }
    pairs_.resize(size_ * size_);
    count_pairs(codes, codes + count / 2, size_, nullptr, count / 2, pairs_.data());
  }

  std::unique_ptr<Pass> finish(Summary& summary) override {
    for (Index cell = 0; cell < std::ssize(pairs_); ++cell) {
      singles_[cell / size_] += pairs_[cell];
      singles_[cell % size_] += pairs_[cell];
    }
    summary.missing = singles_[0];
    summary.weights.assign(singles_.begin() + 1, singles_.end());
    return nullptr;
  }

 private:
  static constexpr Index kFewCodes = 32;
  std::int32_t size_;
  std::vector<double> singles_, pairs_;
};

class SortAll final : public Pass {
 public:
  explicit SortAll(const SummaryRequest& request) : Pass(request) {
    items_.reserve(request.column.size);
  }

  void read(Index begin, Index count, const double* weights) override {
    for_each_present(begin, count, weights, [&](double x, double w) { items_.push_back({x, w}); });
  }

  std::unique_ptr<Pass> finish(Summary& summary) override {
    append_sorted(items_, summary);
    summary.missing = missing_;
    return nullptr;
  }

 private:
  std::vector<Weighted> items_;
};

// Keeps every value in the buckets that hold the wanted ranks, and one of each other bucket. It
// also keeps a tail that reaches past the middle of the column's range, since that may hold far
// values.
class Collect final : public Pass {
 public:
  Collect(const SummaryRequest& request, Buckets buckets, std::span<const Weighted> totals,
          double middle)
      : Pass(request), buckets_(buckets), wanted_(buckets.count + 1) {
    missing_ = totals.back().weight;
    totals = totals.first(buckets.count);
    double total = 0, below = 0;
    for (const Weighted bucket : totals) total += bucket.weight;
    std::vector<double> probabilities = *request.probabilities;
    std::sort(probabilities.begin(), probabilities.end());
    auto next = probabilities.begin();
    for (Index k = 0; k < buckets.count; below += totals[k++].weight) {
      // A quantile lies between the ranks on either side of (total - 1) p.
      while (next != probabilities.end() && (total - 1) * *next + 2 < below) ++next;
      wanted_[k] =
          next != probabilities.end() && (total - 1) * *next - 2 <= below + totals[k].weight;
      if (k == 0) wanted_[k] |= middle < buckets.low + 1 / buckets.per_unit;
      if (k == buckets.count - 1) wanted_[k] |= middle > buckets.low + k / buckets.per_unit;
      if (!wanted_[k] && totals[k].weight > 0) items_.push_back(totals[k]);
    }
  }

  void read(Index begin, Index count, const double* weights) override {
    for_each_bucket(buckets_, begin, count, weights,
                    [&, wanted = wanted_.data()](Index k, double x, double w) {
                      if (wanted[k]) [[unlikely]]
                        items_.push_back({x, w});
                    });
  }

  std::unique_ptr<Pass> finish(Summary& summary) override {
    items_.insert(items_.end(), {{range_[0], 0}, {range_[1], 0}});
    append_sorted(items_, summary);
    summary.missing = missing_;
    summary.complete = false;
    return nullptr;
  }

 private:
  Buckets buckets_;
  std::vector<char> wanted_;
  std::vector<Weighted> items_;
};

class Histogram final : public Pass {
 public:
  // The buckets span the bulk of a sample of the column, so that outliers do not stretch them.
  explicit Histogram(const SummaryRequest& request) : Pass(request) {
    const Index size = request.column.size;
    std::vector<double> sample;
    for (Index i = 0; i < size; i += size / 256) {
      double x = 0;
      request.column.read(i, 1, &x);
      if (!std::isnan(x)) sample.push_back(x);
    }
    std::sort(sample.begin(), sample.end());
    if (sample.empty()) sample.push_back(0);
    const double low = sample[sample.size() / 100], high = sample.end()[-1 - sample.size() / 100];
    const Index count =
        std::min<Index>(size / 4, request.probabilities->size() > 16 ? 16384 : 1024);
    buckets_ = {low, high > low ? count / (high - low) : 1, static_cast<std::int32_t>(count)};
    totals_.resize(count + 1);
  }

  void read(Index begin, Index count, const double* weights) override {
    for_each_bucket(buckets_, begin, count, weights,
                    [totals = totals_.data()](Index k, double x, double w) {
                      totals[k].weight += w;
                      totals[k].value = x;
                    });
  }

  std::unique_ptr<Pass> finish(Summary&) override {
    return std::make_unique<Collect>(request_, buckets_, totals_, range_[0] / 2 + range_[1] / 2);
  }

 private:
  Buckets buckets_;
  std::vector<Weighted> totals_;  // per bucket: one of its values, and the weight of them all
};

// Counts distinct values in a hash table, and gives up when there are many. Small whole numbers,
// the usual survey codes, go to a plain array for as long as the column holds nothing else.
class Tally final : public Pass {
 public:
  explicit Tally(const SummaryRequest& request) : Pass(request), slots_(kSlots, {NAN, 0}) {}

  void read(Index begin, Index count, const double* weights) override {
    if (distinct_ > kFewValues) return;
    if (has_codes_only_ && (has_codes_only_ = read_codes(begin, count, weights))) return;
    Weighted* slots = slots_.data();
    for_each_present(begin, count, weights, [&](double x, double w) {
      const auto bits = std::bit_cast<std::uint64_t>(x);
      std::size_t slot = ((bits ^ bits >> 32) * 0x9E3779B97F4A7C15) >> (64 - kSlotBits);
      for (; slots[slot].value != x; slot = (slot + 1) % kSlots) {
        if (!std::isnan(slots[slot].value)) continue;
        slots[slot].value = x;
        ++distinct_;
        break;
      }
      slots[slot].weight += w;
    });
  }

  std::unique_ptr<Pass> finish(Summary& summary) override {
    if (distinct_ > kFewValues) {
      if (request_.probabilities) return std::make_unique<Histogram>(request_);
      return std::make_unique<SortAll>(request_);
    }
    std::erase_if(slots_, [](Weighted slot) { return std::isnan(slot.value); });
    for (std::int32_t k = 0; k < kCodes; ++k) {
      if (codes_[k] > 0) slots_.push_back({kLowestCode + k, codes_[k]});
    }
    append_sorted(slots_, summary);
    summary.missing = missing_ + codes_[kCodes];
    return nullptr;
  }

 private:
  bool read_codes(Index begin, Index count, const double* weights) {
    double values[kBlockRows];
    std::int32_t found[kBlockRows];
    request_.column.read(begin, count, values);
    const CountingKernels& kernels = counting_kernels();
    if (!kernels.match_run(values, count, kLowestCode, kCodes, found)) return false;
    kernels.count_pairs(found, found, 0, weights ? weights + begin : nullptr, count, codes_);
    return true;
  }

  static constexpr double kLowestCode = -10;
  static constexpr std::int32_t kCodes = 112;
  double codes_[kCodes + 1] = {};  // the last is for missing values
  bool has_codes_only_ = true;
  static constexpr int kSlotBits = 11;
  static constexpr std::size_t kSlots = 1 << kSlotBits;
  static_assert(kSlots > kFewValues + kBlockRows);
  std::vector<Weighted> slots_;
  Index distinct_ = 0;
};

std::unique_ptr<Pass> first_pass(const SummaryRequest& request) {
  if (request.n_categories >= 0) return std::make_unique<CountCodes>(request);
  if (request.column.size <= kFewValues) return std::make_unique<SortAll>(request);
  return std::make_unique<Tally>(request);
}

}  // namespace

std::vector<Summary> summarise(std::span<const SummaryRequest> requests, const double* weights) {
  const Index count = std::ssize(requests);
  std::vector<Summary> summaries(count);
  if (count == 0) return summaries;
  const Index rows = requests[0].column.size;
  // Strided columns share cache lines with their neighbours, so each task reads several in step.
  const bool strided = std::abs(requests[0].column.stride) > 8;
  const Index together = strided ? std::min<Index>((count - 1) / available_threads() + 1, 16) : 1;
  parallel_chunks(count, together, 8.0 * rows * count, [&](Index first, Index last) {
    std::vector<std::unique_ptr<Pass>> passes;
    for (Index j = first; j < last; ++j) passes.push_back(first_pass(requests[j]));
    while (std::any_of(passes.begin(), passes.end(), [](auto& pass) { return pass != nullptr; })) {
      for (Index begin = 0; begin < rows; begin += kBlockRows) {
        if (begin % (256 * kBlockRows) == 0) check_interrupt();
        for (auto& pass : passes) {
          if (pass) pass->read(begin, std::min(kBlockRows, rows - begin), weights);
        }
      }
      for (Index j = first; j < last; ++j) {
        check_interrupt();
        if (auto& pass = passes[j - first]) pass = pass->finish(summaries[j]);
      }
    }
  });
  return summaries;
}

}  // namespace nostra
