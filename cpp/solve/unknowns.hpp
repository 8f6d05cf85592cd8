// One variable, as the solvers on cross-products see it.
#pragma once

#include "scaling/projection.hpp"

namespace nostra {

// The unknowns u of one variable, whose coefficients are T u. They leave out the constant, and
// make each constraint a sign: a monotone variable's unknowns are the rises between coefficients.
struct Unknowns {
  Unknowns(const Moments& own, Shape level, Index first_coefficient)
      : moments(&own),
        shape(own.basis().spans_constant() ? level : Shape::linear),
        offset(first_coefficient),
        apart(own.basis().apart()),
        count(shape == Shape::linear ? apart + 1 : own.size() - 1) {
    if (shape == Shape::free) own.means().maxCoeff(&reference);
  }

  // out = T' in
  void reduce(const double* in, double* out) const {
    std::copy_n(in, std::min(apart, count), out);
    if (shape == Shape::linear) {
      out[apart] = dot(moments->line().data(), in, moments->size());
    } else if (shape == Shape::free) {
      for (Index k = 0; k < count; ++k) out[k] = in[k + (k >= reference)];
    } else {
      double tail = 0;
      for (Index k = count - 1; k >= apart; --k) out[k] = tail += in[k + 1];
    }
  }

  // c = T u, where c starts at 0
  void expand(const double* u, double* c) const {
    if (shape == Shape::free) {
      for (Index k = 0; k < count; ++k) c[k + (k >= reference)] = u[k];
    } else {
      std::copy_n(u, std::min(apart, count), c);
      if (shape == Shape::linear) add_scaled(u[apart], moments->line().data(), c, moments->size());
      for (Index k = apart; k < count && shape == Shape::monotone; ++k) c[k + 1] = c[k] + u[k];
    }
    moments->center(c);
  }

  const Moments* moments;
  Shape shape;
  Index offset, apart, count, reference = 0;
};

}  // namespace nostra
