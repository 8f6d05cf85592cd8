// Vector types for the files in this folder, which are compiled once per instruction set.
//
// Everything here has internal linkage, and these files use no templates from Eigen or the standard
// library: the linker keeps one copy of an inline function, and might keep the AVX-512 one.
#pragma once

#include "support/index.hpp"

namespace nostra::NOSTRA_ISA {
namespace {

template <class T>
struct VectorOf {
  typedef T type __attribute__((vector_size(NOSTRA_VECTOR_BYTES)));
};

template <class T>
using Vector = typename VectorOf<T>::type;

template <class T>
constexpr Index kLanes = NOSTRA_VECTOR_BYTES / sizeof(T);

template <class T>
inline Vector<T> load(const T* from) {
  Vector<T> vector;
  __builtin_memcpy(&vector, from, sizeof vector);
  return vector;
}

template <class T>
inline void store(T* to, Vector<T> vector) {
  __builtin_memcpy(to, &vector, sizeof vector);
}

template <class T>
inline Vector<T> broadcast(T value) {
  return value - Vector<T>{};
}

template <class V>
inline auto sum_lanes(V vector) {
  auto sum = vector[0];
  for (unsigned lane = 1; lane < sizeof vector / sizeof sum; ++lane) sum += vector[lane];
  return sum;
}

}  // namespace
}  // namespace nostra::NOSTRA_ISA
