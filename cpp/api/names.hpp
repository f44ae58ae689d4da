// The labels and feature names of a file, as text.
#pragma once

#include "core/model/file.hpp"

namespace fisherlda::library {

struct Names {
  // The classes are called by their numbers.
  explicit Names(Index classes);

  // Throws BadFile unless the sections name so many classes and features.
  Names(StoredNames sections, Index classes, Index width);

  StoredNames stored;  // so that saving gives Python its labels back, in their own type
  std::vector<std::string> labels;
  std::vector<std::string> features;  // empty if they have no names
};

}  // namespace fisherlda::library
