#include "api/metadata.hpp"

#include <algorithm>
#include <charconv>
#include <stdexcept>

namespace fisherlda::library {
namespace {

class JsonReader {
 public:
  explicit JsonReader(std::string_view json) : rest_(json) {}

  static void expect(bool condition) {
    if (!condition) throw std::invalid_argument("its metadata are not valid");
  }

  // Passes over white space, and then over `token` if that comes next.
  bool take(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    return take_here(token);
  }

  bool at_end() { return take("") && rest_.empty(); }

  // Calls read() for each item of an array or an object.
  template <class Read>
  void items(std::string_view open, std::string_view close, const Read& read) {
    expect(take(open));
    if (take(close)) return;
    do read();
    while (take(","));
    expect(take(close));
  }

  std::string string() {
    expect(take("\""));
    std::string text;
    for (char c; (c = next()) != '"';) c == '\\' ? append_utf8(text, escaped()) : text.push_back(c);
    return text;
  }

  std::vector<std::string> strings() {
    std::vector<std::string> all;
    items("[", "]", [&] { all.push_back(string()); });
    return all;
  }

  // Any value, up to the comma or bracket that ends it.
  void skip() {
    for (std::size_t depth = 0; expect(!rest_.empty()), true;) {
      const char c = rest_[0];
      if (depth == 0 && (c == ',' || c == '}' || c == ']')) return;
      depth += (c == '{' || c == '[') - (c == '}' || c == ']');
      c == '"' ? void(string()) : void(next());
    }
  }

 private:
  bool take_here(std::string_view token) {
    if (rest_.substr(0, token.size()) != token) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  char next() {
    expect(!rest_.empty());
    const char c = rest_[0];
    rest_.remove_prefix(1);
    return c;
  }

  char32_t four_digits() {
    unsigned code = 0;
    expect(rest_.size() >= 4 &&
           std::from_chars(rest_.data(), rest_.data() + 4, code, 16).ptr == rest_.data() + 4);
    rest_.remove_prefix(4);
    return code;
  }

  // What follows a backslash. A character beyond 16 bits is a pair of surrogates.
  char32_t escaped() {
    const char c = next();
    if (c != 'u') {
      const std::size_t place = std::string_view("\"\\/bfnrt").find(c);
      expect(place != std::string_view::npos);
      return "\"\\/\b\f\n\r\t"[place];
    }
    const char32_t high = four_digits();
    const std::string_view after = rest_;
    if (high >> 10 == 0xD800 >> 10 && take_here("\\u")) {
      const char32_t low = four_digits();
      if (low >> 10 == 0xDC00 >> 10) return 0x10000 + ((high & 0x3FF) << 10 | (low & 0x3FF));
    }
    rest_ = after;
    return high;
  }

  std::string_view rest_;
};

}  // namespace

Metadata parse_metadata(std::string_view json) {
  Metadata m;
  JsonReader reader(json);
  reader.items("{", "}", [&] {
    const std::string key = reader.string();
    reader.expect(reader.take(":"));
    if (key == "dtype") {
      m.dtype = reader.string();
    } else if (key == "feature_names") {
      if (!reader.take("null")) m.feature_names = reader.strings();
    } else if (key == "labels") {
      reader.items("[", "]", [&] { m.labels.push_back(reader.strings()); });
    } else {
      reader.skip();
    }
  });
  reader.expect(reader.at_end());
  return m;
}

// A lone surrogate, which Python's strings allow and UTF-8 does not, becomes U+FFFD.
void append_utf8(std::string& text, char32_t code) {
  if (code > 0x10FFFF) throw std::invalid_argument("a label is not text");
  if (code >= 0xD800 && code < 0xE000) code = 0xFFFD;
  const int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
  text.push_back(char((more ? 0xFF80 >> more : 0) | code >> 6 * more));
  for (int i = more - 1; i >= 0; --i) text.push_back(char(0x80 | (code >> 6 * i & 0x3F)));
}

}  // namespace fisherlda::library
