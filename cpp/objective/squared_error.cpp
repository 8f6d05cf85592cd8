#include "objective/squared_error.hpp"

namespace nostra {
namespace {

void add_terms(const Layout& layout, const VectorXd& c, Residual& residual) {
  for (Index term = 0; term < layout.terms(); ++term) {
    const double* own = &c[layout.offset(term)];
    if (std::any_of(own, own + layout.size(term), [](double x) { return x != 0; }))
      residual.add(term, own);
  }
}

}  // namespace

double response_unit(const Sample& sample, Index term, const VectorXd& c) {
  const Basis& basis = sample.layout().basis(term);
  return basis.spans_constant() ? 1 : basis.scale / std::abs(c[sample.layout().offset(term)]);
}

std::unique_ptr<Residual> sum_of_terms(const Sample& sample, const VectorXd& c) {
  std::unique_ptr<Residual> residual = sample.residual();
  add_terms(sample.layout(), c, *residual);
  return residual;
}

HeldOutError::HeldOutError(const Sample& training, const Sample& held_out)
    : held_out_(held_out),
      residual_(held_out.residual()),
      last_(VectorXd::Zero(held_out.layout().size())),
      mean_shifts_(last_) {
  const Layout& layout = held_out.layout();
  for (Index term = 0; term < layout.terms(); ++term) {
    if (layout.terms() != training.layout().terms() ||
        layout.size(term) != training.layout().size(term)) {
      throw std::invalid_argument("held-out rows must have the bases of the training rows");
    }
    mean_shifts_.segment(layout.offset(term), layout.size(term)) =
        held_out.moments(term).means() - training.moments(term).means();
  }
}

double HeldOutError::operator()(const VectorXd& c) {
  last_ = c - last_;
  add_terms(held_out_.layout(), last_, *residual_);
  last_ = c;
  const double bias = dot(mean_shifts_.data(), c.data(), c.size());
  return residual_->variance() + bias * bias;
}

}  // namespace nostra
