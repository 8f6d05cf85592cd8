// How closely a boosted model may follow the data.
#pragma once

namespace nostra {

enum class Detail {
  draft,   // a quick fit, good enough to expand a likelihood around
  smooth,  // no steps and no sharp turns
  fine,
};

}  // namespace nostra
