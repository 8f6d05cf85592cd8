// The transformation of one variable, at its level, that lies nearest to a target: (9), (11), (12).
#pragma once

#include <memory>

#include "scaling/moments.hpp"

namespace nostra {

enum class Shape { linear, free, monotone };

// Directions are 1 (rising) and -1 (falling), or one of these.
constexpr int kUnconstrained = 0;
constexpr int kEitherDirection = 2;

class Projection {
 public:
  virtual ~Projection() = default;

  // `products` are the covariances of the basis functions with the target. Writes the nearest
  // coefficients, and returns their direction.
  virtual int project(const double* products, int direction, double* c) = 0;
};

// The projection refers to `moments`, and remembers its last solution as the next one's start.
std::unique_ptr<Projection> make_projection(const Moments& moments, Shape shape);

}  // namespace nostra
