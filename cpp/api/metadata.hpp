// The JSON of a file's `metadata` section, which docs/model-format.md describes.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fisherlda::library {

struct Metadata {
  std::string dtype;
  std::optional<std::vector<std::string>> feature_names;
  std::vector<std::vector<std::string>> labels;  // pairs of a type and a text
};

// Throws std::invalid_argument. Keys that it does not know are passed over.
Metadata parse_metadata(std::string_view json);

void append_utf8(std::string& text, char32_t code);

}  // namespace fisherlda::library
