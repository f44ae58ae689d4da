// Classes of one size share whatever depends on the size alone, so that is worked out once.
#pragma once

#include "core/machine/types.hpp"

namespace fisherlda {

struct SizeGroups {
  explicit SizeGroups(const Vector& all) : sizes(all), of(all.size()) {
    std::sort(sizes.begin(), sizes.end());
    sizes.conservativeResize(std::unique(sizes.begin(), sizes.end()) - sizes.begin());
    for (Index k = 0; k < all.size(); ++k)
      of[k] = std::lower_bound(sizes.begin(), sizes.end(), all[k]) - sizes.begin();
  }

  Index count() const { return sizes.size(); }

  Vector sizes;  // the distinct ones, ascending
  Indices of;    // each class's place among them
};

}  // namespace fisherlda
