#include "scaling/spline.hpp"

#include <cmath>
#include <stdexcept>

#include "support/parallel.hpp"

namespace nostra {

Spline::Spline(int degree, double low, double high, std::span<const double> interior)
    : degree_(low < high ? degree : 0) {
  if (degree < 0 || degree > kMaxDegree) throw std::invalid_argument("the degree is out of range");
  if (!std::is_sorted(interior.begin(), interior.end())) {
    throw std::invalid_argument("the knots must be sorted");
  }
  if (!(low <= high)) low = high = 0;
  if (!std::isfinite(high - low)) throw std::invalid_argument("the spline's range must be finite");
  for (const double value : interior) {
    if (low < value && value < high) interior_.push_back(value);
  }
  breaks_ = {low};
  for (Index first = 0; first <= std::ssize(interior_); ++first) {
    const double right = first < std::ssize(interior_) ? interior_[first] : high;
    if (right > breaks_.back() || low == high) breaks_.push_back(right), first_.push_back(first);
  }
  for (Index i = 0; i < std::ssize(first_); ++i) add_piece(first_[i], breaks_[i], breaks_[i + 1]);
}

double Spline::knot(Index i) const {
  if (i <= degree_) return breaks_.front();
  return i < size() ? interior_[i - degree_ - 1] : breaks_.back();
}

// The recurrence of Cox and de Boor, run on polynomials in t = (x - left) / (right - left).
void Spline::add_piece(Index first, double left, double right) {
  const int order = degree_ + 1;
  const double width = right - left;
  inverse_widths_.push_back(width > 0 ? 1 / width : 0);
  polynomials_.resize(polynomials_.size() + order * order);
  Eigen::Map<MatrixXd> functions(&*polynomials_.end() - order * order, order, order);
  functions(0, 0) = 1;  // a row per function, a column per power
  for (int degree = 1; degree <= degree_; ++degree) {
    for (int k = degree - 1; k >= 0; --k) {
      // Function k passes the share (x - from) / (to - from) of itself on to function k + 1.
      const double from = knot(first + order + k - degree), to = knot(first + order + k);
      const double constant = (left - from) / (to - from), slope = width / (to - from);
      for (int power = degree; power >= 0; --power) {
        const double lower = power > 0 ? functions(k, power - 1) : 0;
        const double share = constant * functions(k, power) + slope * lower;
        functions(k + 1, power) += share;
        functions(k, power) -= share;
      }
    }
  }
}

VectorXd Spline::line() const {
  VectorXd abscissae = VectorXd::Zero(size());
  for (Index i = 0; i < size(); ++i) {
    for (int k = 1; k <= degree_; ++k) {
      abscissae[i] +=
          (knot(i + k) - breaks_.front()) / (breaks_.back() - breaks_.front()) / degree_;
    }
  }
  return abscissae;
}

MatrixXd Spline::pieces(const double* coefficients) const {
  const int order = degree_ + 1;
  MatrixXd result = MatrixXd::Zero(order, std::ssize(first_));
  for (Index piece = 0; piece < result.cols(); ++piece) {
    // Differences from the first coefficient keep a flat stretch exactly flat.
    const double* local = coefficients + first_[piece];
    double unit = 1;
    for (int power = 0; power < order; ++power, unit *= inverse_widths_[piece]) {
      const double* functions = &polynomials_[(piece * order + power) * order];
      for (int k = 1; k < order; ++k) result(power, piece) += (local[k] - local[0]) * functions[k];
      result(power, piece) *= unit;
    }
    result(0, piece) += local[0];
  }
  return result;
}

void ispline_basis(const Spline& spline, std::span<const double> x, double* out) {
  const Index width = spline.size() - 1;
  constexpr Index kChunk = 256;
  parallel_chunks(std::ssize(x), 32 * kChunk, 4.0 * x.size() * width, [&](Index begin, Index end) {
    MatrixXd bsplines(spline.size(), std::min(kChunk, end - begin));
    for (; begin < end; begin += kChunk) {
      const Index count = std::min(kChunk, end - begin);
      bsplines.setZero();
      spline.evaluate(&x[begin], count, [&](Index i, Index first) { return &bsplines(first, i); });
      for (Index i = 0; i < count; ++i) {
        // I-spline k is the sum of the B-splines after k.
        double tail = std::isnan(x[begin + i]) ? NAN : 0;
        for (Index k = width - 1; k >= 0; --k) {
          out[(begin + i) * width + k] = std::min(std::max(tail += bsplines(k + 1, i), 0.0), 1.0);
        }
      }
    }
  });
}

}  // namespace nostra
