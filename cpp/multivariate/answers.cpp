#include "multivariate/answers.hpp"

namespace nostra {
namespace {

// What `read` finds in each term's moments, and 1 for the constant.
template <class Read>
VectorXd gather(const Sample& sample, const Read& read) {
  const Layout& layout = sample.layout();
  VectorXd all = VectorXd::Ones(layout.size() + 1);
  for (Index term = 0; term < layout.terms(); ++term)
    all.segment(layout.offset(term), layout.size(term)) = std::invoke(read, sample.moments(term));
  return all;
}

}  // namespace

Answers::Answers(const Sample& sample, const Sample& pooled, double answered)
    : sample_(sample),
      pooled_(pooled),
      answered_(answered),
      means_(gather(sample, &Moments::means)),
      pooled_means_(gather(pooled, &Moments::means)),
      squares_(gather(sample, [](const Moments& own) { return own.band().row(0); })) {
  if (sample.layout().offsets() != pooled.layout().offsets())
    throw std::invalid_argument("the two samples must have the same bases");
}

void Answers::products(const double* c, double* out) const {
  const Layout& layout = pooled_.layout();
  const std::unique_ptr<Residual> sum = pooled_.residual();
  for (Index term = 0; term < layout.terms(); ++term) sum->add(term, c + layout.offset(term));
  for (Index term = 0; term < layout.terms(); ++term)
    sum->products(term, out + layout.offset(term));
  out[layout.size()] = 0;
  // From covariances under w / r, to mean products under w / r, to those of z / r under w.
  const double pooled_mean = dot(pooled_means_.data(), c, size());
  auto result = VectorXd::Map(out, size());
  result =
      (result + pooled_mean * pooled_means_) * (pooled_.total_weight() / sample_.total_weight()) -
      centre(c) * means_;
}

}  // namespace nostra
