#include "multivariate/homogeneity.hpp"

#include "multivariate/ascent.hpp"

namespace nostra {
namespace {

// Every start climbs this far, which settles its merit to about six digits. Only the best goes on.
constexpr double kScreening = 3e-4;

// A later start must be better by this much per variable, so that rounding never picks the winner.
constexpr double kMargin = 1e-6;

class Analysis {
 public:
  Analysis(const Sample& sample, const Sample& pooled, const std::vector<Item>& items,
           const HomogeneitySettings& settings)
      : items_(items), settings_(settings), answers_(sample, pooled, answered_share(sample)) {}

  Homogeneity run() const {
    Homogeneity result;
    Features linear(answers_, items_, settings_.passive);
    if (settings_.dimensions < 1 || settings_.dimensions > linear.size() || settings_.starts < 1)
      throw std::invalid_argument("the variables do not have this many dimensions");
    result.nested = !linear.is_flexible();
    if (result.nested) {
      describe(linear, no_guess(linear), result);
      return result;
    }
    const std::unique_ptr<Ascent> best = best_start(linear);
    result.converged = best->climb(settings_.tolerance, settings_.max_steps);
    result.steps = best->steps();
    describe(best->features(), best->loadings(), result);
    return result;
  }

 private:
  double total_weight() const {
    double sum = 0;
    for (const Item& item : items_) sum += item.weight;
    return sum;
  }

  double answered_share(const Sample& sample) const {
    if (!settings_.passive) return 1;
    double missing = 0;
    for (const Item& item : items_)
      missing += item.weight * missing_share(sample.moments(item.variable.term));
    return 1 - missing / total_weight();
  }

  MatrixXd no_guess(const Features& features) const {
    return MatrixXd::Zero(features.size(), settings_.dimensions);
  }

  MatrixXd rough_products(const Features& features) const {
    return principal_axes(answers_, features, no_guess(features), 0, kScreening).products;
  }

  // The first start is linear principal components, so no fit is worse than they are. The second is
  // multiple correspondence, which needs no order among the categories. The others are random.
  void place(Ascent& ascent, Index start, const Features& linear) const {
    if (start == 0) return ascent.start_at(rough_products(linear));
    if (start > 1) {
      Noise noise(settings_.seed * 1'000'003 + start);
      return ascent.start_at_random(noise);
    }
    std::vector<Item> relaxed = items_;
    for (Item& item : relaxed) {
      const Basis& basis = answers_.sample().layout().basis(item.variable.term);
      item.multiple |= basis.kind == Basis::Kind::steps && item.variable.shape != Shape::linear;
    }
    const Features categories(answers_, relaxed, settings_.passive);
    const MatrixXd products = rough_products(categories);
    ascent.features().fit(products, kScreening);
    ascent.start_at(products);
  }

  std::unique_ptr<Ascent> best_start(const Features& linear) const {
    double cost = 0;
    for (const Item& item : items_) cost += answers_.sample().cost(item.variable.term);
    std::vector<std::unique_ptr<Ascent>> ascents(settings_.starts);
    const double operations = 20 * cost * settings_.dimensions * settings_.starts;
    parallel_for(settings_.starts, operations, [&](Index start) {
      ascents[start] =
          std::make_unique<Ascent>(answers_, items_, settings_.passive, settings_.dimensions);
      place(*ascents[start], start, linear);
      ascents[start]->climb(std::max(kScreening, settings_.tolerance), settings_.max_steps);
    });
    Index best = 0;
    for (Index start = 1; start < settings_.starts; ++start) {
      if (ascents[start]->merit() > ascents[best]->merit() + kMargin * total_weight()) best = start;
    }
    return std::move(ascents[best]);
  }

  void describe(Features& features, const MatrixXd& guess, Homogeneity& result) const {
    const Axes axes =
        principal_axes(answers_, features, guess, settings_.further, settings_.tolerance);
    const Layout& layout = answers_.sample().layout();
    std::tie(result.quantifications, result.loadings) = features.finish(axes.products);
    result.eigenvalues = axes.pairs.values;
    result.products = axes.products.topRows(layout.size());
    result.centres = axes.centres;
    result.converged &= axes.pairs.converged;
    result.means = answers_.means().head(layout.size());
    result.squares = answers_.squares().head(layout.size());
  }

  const std::vector<Item>& items_;
  const HomogeneitySettings& settings_;
  Answers answers_;
};

}  // namespace

Homogeneity fit_homogeneity(const Sample& sample, const Sample& pooled,
                            const std::vector<Item>& items, const HomogeneitySettings& settings) {
  const Layout& layout = sample.layout();
  bool is_valid = !items.empty() && std::ssize(items) == layout.terms();
  for (Index term = 0; term < layout.terms() && is_valid; ++term) {
    is_valid = items[term].variable.term == term && items[term].weight >= 0 &&
               (!items[term].multiple || layout.basis(term).kind == Basis::Kind::steps);
  }
  if (!is_valid) throw std::invalid_argument("each term needs an item that suits its basis");
  // The thresholds for rounding assume weights of about 1.
  const double unit = std::ranges::max(items, {}, &Item::weight).weight;
  std::vector<Item> relative = items;
  for (Item& item : relative) item.weight = item.weight > 0 ? item.weight / unit : 0;
  Homogeneity result = Analysis(sample, pooled, relative, settings).run();
  result.eigenvalues *= unit;
  return result;
}

}  // namespace nostra
