#include "api/names.hpp"

#include <charconv>
#include <cstring>
#include <iomanip>
#include <sstream>

#include "api/dates.hpp"
#include "api/metadata.hpp"

namespace fisherlda::library {
namespace {

constexpr const char* kUnknownType = "the labels' type is unknown";

template <class T>
T cell_as(std::string_view cell) {
  T value{};
  std::memcpy(&value, cell.data(), std::min(cell.size(), sizeof value));
  return value;
}

// Labels that are floats are whole numbers, and Python writes those with one decimal.
std::string float_text(double value) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  text << std::fixed << std::setprecision(1) << value;
  return text.str();
}

// One cell of a NumPy array of this kind. A date's type also has a unit.
std::string label_text(char kind, std::string_view unit, std::string_view cell) {
  const std::size_t size = cell.size();
  if (kind == 'S') return std::string(cell.substr(0, cell.find_last_not_of('\0') + 1));
  if (kind == 'U') {
    std::string text;
    for (std::size_t i = 0; i < size; i += 4) append_utf8(text, cell_as<char32_t>(cell.substr(i)));
    return text.erase(text.find_last_not_of('\0') + 1);
  }
  require(size == 1 || size == 2 || size == 4 || size == 8, kUnknownType);
  const auto bits = cell_as<std::uint64_t>(cell);
  const auto number = std::int64_t(bits << (64 - 8 * size)) >> (64 - 8 * size);
  switch (kind) {
    case 'b':
      return bits ? "True" : "False";
    case 'u':
      return std::to_string(bits);
    case 'i':
      return std::to_string(number);
    case 'f':
      return float_text(size == 8 ? cell_as<double>(cell)
                        : size == 4
                            ? cell_as<float>(cell)
                            : float(Eigen::numext::bit_cast<Eigen::half>(std::uint16_t(bits))));
    case 'M':
      return date_text(number, unit);
    case 'm':
      return duration_text(number, unit);
  }
  throw std::invalid_argument(kUnknownType);
}

// `dtype` is such as "<i8", "<U5" or "<M8[ns]".
std::vector<std::string> array_labels(std::string_view dtype, std::string_view cells) {
  require(dtype.size() >= 3 && (dtype[0] == '<' || dtype[0] == '|'), kUnknownType);
  std::uint32_t count = 0;
  const char* const end = std::from_chars(dtype.data() + 2, dtype.data() + dtype.size(), count).ptr;
  const std::size_t size = std::size_t(count) * (dtype[1] == 'U' ? 4 : 1);
  require(size > 0 && cells.size() % size == 0, kUnknownType);
  std::vector<std::string> labels;
  for (std::size_t at = 0; at < cells.size(); at += size)
    labels.push_back(
        label_text(dtype[1], dtype.substr(end - dtype.data()), cells.substr(at, size)));
  return labels;
}

std::string object_label(const std::vector<std::string>& pair) {
  require(pair.size() == 2, kUnknownType);
  if (pair[0] != "bytes") return pair[1];
  std::string bytes;
  const std::string& digits = pair[1];
  for (std::size_t i = 0; i < digits.size(); i += 2) {
    unsigned byte = 0;
    require(i + 1 < digits.size() &&
                std::from_chars(&digits[i], &digits[i] + 2, byte, 16).ptr == &digits[i] + 2,
            kUnknownType);
    bytes.push_back(char(byte));
  }
  return bytes;
}

}  // namespace

Names::Names(Index classes) : stored{R"({"dtype": "<i4", "feature_names": null})", {}} {
  for (Label k = 0; k < classes; ++k) {
    stored.labels.append(reinterpret_cast<const char*>(&k), sizeof k);
    labels.push_back(std::to_string(k));
  }
}

Names::Names(StoredNames sections, Index classes, Index width) : stored(std::move(sections)) {
  try {
    Metadata metadata = parse_metadata(stored.metadata);
    if (metadata.dtype == "|O") {
      for (const auto& pair : metadata.labels) labels.push_back(object_label(pair));
    } else {
      labels = array_labels(metadata.dtype, stored.labels);
    }
    require(Index(labels.size()) == classes, "the labels do not match the model");
    if (!metadata.feature_names) return;
    features = std::move(*metadata.feature_names);
    require(Index(features.size()) == width, "the feature names do not match the model");
  } catch (const std::invalid_argument& error) {
    throw damaged_file(error.what());
  }
}

}  // namespace fisherlda::library
