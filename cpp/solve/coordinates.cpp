#include "solve/coordinates.hpp"

namespace nostra {

MatrixXd expansion(const Unknowns& unknowns) {
  MatrixXd columns = MatrixXd::Zero(unknowns.moments->size(), unknowns.count);
  for (Index k = 0; k < unknowns.count; ++k) {
    const VectorXd alone = VectorXd::Unit(unknowns.count, k);
    unknowns.expand(alone.data(), &columns(0, k));
  }
  return columns;
}

MatrixXd Coordinates::Block::covariances() const {
  const MatrixXd columns = expansion(unknowns);
  MatrixXd result(size(), size());
  for (Index k = 0; k < size(); ++k) {
    VectorXd products = VectorXd::Zero(columns.rows());
    unknowns.moments->add_covariances(&columns(0, k), products.data());
    unknowns.reduce(products.data(), &result(0, k));
  }
  return result;
}

Coordinates::Coordinates(const Sample& sample, const Family& family,
                         std::span<const Variable> variables)
    : sample_(sample),
      outputs_(family.outputs()),
      constants_(family.parameters()),
      size_(constants_) {
  const Layout& layout = sample.layout();
  Index covered = 0;
  for (const Variable& variable : variables) {
    if (variable.term < 0 || variable.term >= layout.terms())
      throw std::out_of_range("a variable names a term that the sample lacks");
    terms_.push_back(variable.term);
    covered += layout.size(variable.term);
  }
  Index before = 0;
  for (const Variable& variable : variables) {
    const Index offset = layout.offset(variable.term);
    const Unknowns unknowns(sample.moments(variable.term), variable.shape, offset);
    for (Index k = 0; k < outputs_; ++k) {
      point_places_.push_back(constants_ + k * layout.size() + offset);
      hessian_places_.push_back(constants_ + k * covered + before);
      blocks_.push_back({variable, unknowns, k, size_, point_places_.back()});
      size_ += unknowns.count;
    }
    before += layout.size(variable.term);
  }
}

VectorXd Coordinates::point(const VectorXd& unknowns) const {
  VectorXd point = VectorXd::Zero(constants_ + outputs_ * sample_.layout().size());
  point.head(constants_) = unknowns.head(constants_);
  for (const Block& block : blocks_) {
    block.unknowns.expand(unknowns.data() + block.start, &point[block.place]);
    point[block.output] -= block.unknowns.moments->mean(&point[block.place]);
  }
  return point;
}

void Coordinates::reduce(const double* in, std::span<const Index> places, double* out) const {
  std::copy_n(in, constants_, out);
  std::vector<double> centred;
  for (std::size_t b = 0; b < blocks_.size(); ++b) {
    const Block& block = blocks_[b];
    const VectorXd& means = block.unknowns.moments->means();
    centred.assign(in + places[b], in + places[b] + means.size());
    add_scaled(-in[block.output], means.data(), centred.data(), means.size());
    block.unknowns.reduce(centred.data(), out + block.start);
  }
}

VectorXd Coordinates::gradient(const VectorXd& at_point) const {
  if (at_point.size() != constants_ + outputs_ * sample_.layout().size())
    throw std::invalid_argument("the gradient does not fit the layout");
  VectorXd result(size_);
  reduce(at_point.data(), point_places_, result.data());
  return result;
}

MatrixXd Coordinates::hessian(const MatrixXd& at_point) const {
  const Index covered = blocks_.empty()
                            ? constants_
                            : hessian_places_.back() + blocks_.back().unknowns.moments->size();
  if (at_point.rows() != covered || at_point.cols() != covered)
    throw std::invalid_argument("the Hessian does not cover the variables");
  MatrixXd half(size_, covered), result(size_, size_);
  for (Index i = 0; i < covered; ++i) reduce(&at_point(0, i), hessian_places_, &half(0, i));
  half.transposeInPlace();
  for (Index k = 0; k < size_; ++k) reduce(&half(0, k), hessian_places_, &result(0, k));
  return result;
}

MatrixXd Coordinates::even_hessian(const MatrixXd& of_constants) const {
  if (of_constants.rows() != constants_ || of_constants.cols() != constants_)
    throw std::invalid_argument("the Hessian does not cover the constants");
  std::vector<Index> functions;
  for (const Index term : terms_) {
    for (Index k = 0; k < sample_.layout().size(term); ++k)
      functions.push_back(sample_.layout().offset(term) + k);
  }
  // Centred functions have no products with the constants, so reduce() leaves them as they are.
  const Index covered = std::ssize(functions), size = constants_ + outputs_ * covered;
  MatrixXd centred = MatrixXd::Zero(size, size);
  for (Index k = 0; k < outputs_; ++k) {
    for (Index l = 0; l < outputs_; ++l) {
      centred.block(constants_ + k * covered, constants_ + l * covered, covered, covered) =
          of_constants(k, l) * (*sample_.gram())(functions, functions);
    }
  }
  MatrixXd result = hessian(centred);
  result.topLeftCorner(constants_, constants_) = of_constants;
  return result;
}

VectorXd Coordinates::noise() const {
  VectorXd means = VectorXd::Zero(size_);
  for (const Block& block : blocks_)
    block.unknowns.reduce(block.unknowns.moments->means().data(), means.data() + block.start);
  return 1e-13 * means.array().square() + kNoiseSquare;
}

double Coordinates::reach(const VectorXd& step) const {
  const VectorXd change = point(step).cwiseAbs();
  VectorXd sums = VectorXd::Constant(outputs_, change.head(constants_).maxCoeff());
  for (const Block& block : blocks_)  // no basis function is much larger than 1
    sums[block.output] += change.segment(block.place, block.unknowns.moments->size()).maxCoeff();
  return sums.maxCoeff();
}

bool Coordinates::is_feasible(const VectorXd& unknowns, std::span<const int> directions) const {
  for (std::size_t b = 0; b < blocks_.size(); ++b) {
    for (Index k = 0; k < blocks_[b].size(); ++k) {
      if (blocks_[b].sign(k, directions[b]) * unknowns[blocks_[b].start + k] < 0) return false;
    }
  }
  return true;
}

std::vector<Directed> Coordinates::directed(const VectorXd& unknowns) const {
  const VectorXd c = point(unknowns);
  std::vector<Directed> terms;
  for (const Block& block : blocks_) {
    const Moments& own = *block.unknowns.moments;
    const bool open = block.variable.direction == kEitherDirection;
    const int trend = own.covariance(own.line().data(), &c[block.place]) < 0 ? -1 : 1;
    terms.push_back({&own, block.place, open ? trend : block.variable.direction, open});
  }
  return terms;
}

}  // namespace nostra
