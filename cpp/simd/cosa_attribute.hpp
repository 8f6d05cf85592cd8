// The distance on one attribute, for every kernel that needs it.
#pragma once

#include "simd/cosa_kernels.hpp"
#include "simd/elementwise.hpp"

namespace nostra::NOSTRA_ISA {
namespace {

// What an AttributeRun says at run time, as a type, so that each loop is compiled without branches.
template <AttributeKind Kind, bool Squared, bool Incomplete>
struct Attribute {
  static constexpr AttributeKind kKind = Kind;
  static constexpr bool kIncomplete = Incomplete;

  // NaN if either value is missing.
  template <class V>
  static V distance(V a, V b, V h) {
    if constexpr (Kind == AttributeKind::categorical) {
      return minimum(h, absolute(a - b) * h);  // codes are whole numbers
    } else {
      V d = absolute(a - b);
      if constexpr (Kind == AttributeKind::targeted) {
        // max(|a - t|, |b - t|) is the distance from t to the midpoint, plus half the gap.
        const V sum = a + b;
        d = (minimum(absolute(sum), absolute(sum - 2 * h)) + d) / 2;
      }
      if constexpr (Kind == AttributeKind::sparse) {
        const V least = minimum(absolute(a), absolute(b)) == 0 ? h : V{};
        d = d < least ? least : d;  // NaN stays
      }
      return Squared ? d * d : d;
    }
  }
};

// Calls visit(Attribute<...>()) with the type that describes the run.
template <class Visitor>
void with_attribute(const AttributeRun& run, Visitor visit) {
  const auto of = [&]<AttributeKind Kind, bool Squared>() {
    run.incomplete ? visit(Attribute<Kind, Squared, true>())
                   : visit(Attribute<Kind, Squared, false>());
  };
  using enum AttributeKind;
  if (run.kind == categorical) return of.template operator()<categorical, false>();
  if (run.kind == targeted && run.squared) return of.template operator()<targeted, true>();
  if (run.kind == targeted) return of.template operator()<targeted, false>();
  if (run.kind == sparse && run.squared) return of.template operator()<sparse, true>();
  if (run.kind == sparse) return of.template operator()<sparse, false>();
  if (run.squared) return of.template operator()<numeric, true>();
  return of.template operator()<numeric, false>();
}

}  // namespace
}  // namespace nostra::NOSTRA_ISA
