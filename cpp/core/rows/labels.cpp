#include "core/rows/labels.hpp"

#include <atomic>
#include <cstring>
#include <mutex>

#include "core/machine/parallel.hpp"

namespace fisherlda {
namespace {

template <class Word>
Word word_at(const char* at) {
  Word word;
  std::memcpy(&word, at, sizeof word);
  return word;
}

constexpr std::uint64_t kGolden = 0x9E3779B97F4A7C15u;
std::uint64_t stirred(std::uint64_t hash, std::uint64_t word) {
  return ((hash ^ word) ^ (hash >> 29)) * kGolden;
}

// Labels of one size, read as whole Words, which divide it.
template <class Word>
struct FixedLabels {
  std::uint64_t hash(Index row) const {
    std::uint64_t hash = 0;
    for (Index b = 0; b < size; b += sizeof(Word))
      hash = stirred(hash, word_at<Word>(data + row * size + b));
    return hash;
  }

  bool equal(Index a, Index b) const {
    for (Index i = 0; i < size; i += sizeof(Word)) {
      if (word_at<Word>(data + a * size + i) != word_at<Word>(data + b * size + i)) return false;
    }
    return true;
  }

  const char* data;
  Index size;
};

template <Index IndexSize>
struct TextLabels {
  std::string_view at(Index i) const {
    const char* const entry = text.index + i * IndexSize;
    if constexpr (IndexSize == 16) {
      const auto size = word_at<std::uint32_t>(entry);
      return {size <= 12
                  ? entry + 4
                  : text.data[word_at<std::int32_t>(entry + 8)] + word_at<std::int32_t>(entry + 12),
              size};
    } else {
      using Offset = std::conditional_t<IndexSize == 4, std::int32_t, std::int64_t>;
      const Offset begin = word_at<Offset>(entry);
      return {text.data[0] + begin, std::size_t(word_at<Offset>(entry + IndexSize) - begin)};
    }
  }

  // Calls visit(offset, word type) for words that cover so many bytes; the last may overlap.
  template <class Visit>
  static void words(std::size_t size, const Visit& visit) {
    if (size >= 8) {
      for (std::size_t b = 0; b + 8 < size; b += 8) visit(b, std::uint64_t());
      visit(size - 8, std::uint64_t());
    } else if (size >= 4) {
      visit(0, std::uint32_t()), visit(size - 4, std::uint32_t());
    } else if (size > 0) {
      visit(0, std::uint8_t()), visit(size / 2, std::uint8_t()), visit(size - 1, std::uint8_t());
    }
  }

  std::uint64_t hash(Index row) const {
    const std::string_view a = at(row);
    std::uint64_t hash = a.size();
    words(a.size(), [&](std::size_t b, auto word) {
      hash = stirred(hash, word_at<decltype(word)>(a.data() + b));
    });
    return hash;
  }

  bool equal(Index i, Index j) const {
    const std::string_view a = at(i), b = at(j);
    bool same = a.size() == b.size();
    if (same)
      words(a.size(), [&](std::size_t o, auto word) {
        same &= word_at<decltype(word)>(a.data() + o) == word_at<decltype(word)>(b.data() + o);
      });
    return same;
  }

  ArrowText text;
};

// An open-addressing table from a label to its class number.
template <class Labels>
class ClassTable {
 public:
  explicit ClassTable(const Labels& labels) : labels_(labels), slots_(1024, -1) {}

  Label code(Index row) {
    Label& slot = find(row);
    if (slot >= 0) return slot;
    require(rows.size() < std::size_t(std::numeric_limits<Label>::max()),
            "y has too many classes.");
    const Label code = slot = static_cast<Label>(rows.size());
    rows.push_back(row);
    if (rows.size() * 4 > slots_.size()) grow();
    return code;
  }

  Indices rows;

 private:
  Label& find(Index row) {
    const std::uint64_t hash = labels_.hash(row);
    for (std::size_t i = (hash ^ (hash >> 32)) * kGolden >> 32;; ++i) {
      Label& slot = slots_[i & (slots_.size() - 1)];
      if (slot < 0 || labels_.equal(row, rows[slot])) return slot;
    }
  }

  void grow() {
    slots_.assign(slots_.size() * 4, -1);
    for (std::size_t k = 0; k < rows.size(); ++k) find(rows[k]) = static_cast<Label>(k);
  }

  const Labels labels_;
  std::vector<Label> slots_;
};

template <class Labels>
void encode_rows(const Labels&, ClassTable<Labels>& table, Span rows, Label* codes) {
  for (Index i = rows.begin; i < rows.end; ++i) codes[i] = table.code(i);
}

// Text of up to 24 bytes is known by its size and three words, so a small cache of those stands in
// front of the table.
template <Index IndexSize>
void encode_rows(const TextLabels<IndexSize>& given, ClassTable<TextLabels<IndexSize>>& table,
                 Span rows, Label* codes) {
  struct Entry {
    std::uint64_t first = 0, middle = 0, last = 0;
    std::uint32_t size = ~0u;
    Label code = 0;
  } cache[512];
  const TextLabels<IndexSize> labels = given;
  for (Index i = rows.begin; i < rows.end; ++i) {
    const std::string_view text = labels.at(i);
    const std::size_t size = text.size();
    Entry key;
    if (size > 24) {
      codes[i] = table.code(i);
      continue;
    }
    if (size >= 8) {
      key.first = word_at<std::uint64_t>(text.data());
      key.middle = word_at<std::uint64_t>(text.data() + (size - 8) / 2);
      key.last = word_at<std::uint64_t>(text.data() + size - 8);
    } else {
      labels.words(size, [&](std::size_t b, auto word) {
        key.first = key.first << 8 * sizeof word % 64 | word_at<decltype(word)>(text.data() + b);
      });
    }
    const std::uint64_t mixed = key.first + 3 * key.middle + size;
    Entry& entry = cache[((mixed ^ mixed >> 29) * kGolden +
                          (key.last ^ key.last >> 37) * 0xBF58476D1CE4E5B9u) >>
                         55];
    if ((entry.first ^ key.first) | (entry.middle ^ key.middle) | (entry.last ^ key.last) |
        (entry.size ^ size)) {
      entry = {key.first, key.middle, key.last, std::uint32_t(size), table.code(i)};
    }
    codes[i] = entry.code;
  }
}

// Each part of the rows numbers its own classes, and a last table joins the numberings.
template <class Labels>
Indices encode(const Labels& labels, Index n, Label* codes) {
  const Index step = std::max<Index>(ceil_div(n, 16), 1 << 14), parts = ceil_div(n, step);
  std::vector<Indices> found(parts);
  parallel_for(parts, [&](Index p) {
    ClassTable table(labels);
    const Span rows = piece(p, step, n);
    for (Index first = rows.begin; first < rows.end; first += 1 << 16) {
      checkpoint();
      encode_rows(labels, table, {first, std::min(first + (1 << 16), rows.end)}, codes);
    }
    found[p] = std::move(table.rows);
  });
  ClassTable table(labels);
  std::vector<std::vector<Label>> joined(parts);
  for (Index p = 0; p < parts; ++p) {
    checkpoint();
    for (const Index row : found[p]) joined[p].push_back(table.code(row));
  }
  parallel_for(parts, [&](Index p) {
    renumber(codes + p * step, piece(p, step, n).size(), joined[p].data());
  });
  return std::move(table.rows);
}

}  // namespace

template <class T>
std::optional<Indices> encode_integers(const T* labels, Index n, Label* codes) {
  if (n == 0) return Indices();
  T low = labels[0], high = labels[0];
  std::mutex mutex;
  parallel_rows(n, 1, [&, labels, codes](Span rows) {
    T least = labels[0], most = labels[0];
    for (Index i = rows.begin; i < rows.end; ++i) {
      const T label = labels[i];
      least = std::min(least, label);
      most = std::max(most, label);
      codes[i] = static_cast<Label>(label);  // the low bits are all that a small range needs
    }
    const std::lock_guard lock(mutex);
    low = std::min(low, least);
    high = std::max(high, most);
  });
  const std::uint64_t range = std::uint64_t(high) - std::uint64_t(low);
  if (range > std::uint64_t(std::min<Index>(n + 256, 1 << 18))) return std::nullopt;

  // One more than a row that has each value; which row does not matter.
  std::vector<std::atomic<Index>> seen(range + 1);
  std::atomic<Index> unseen(Index(seen.size()));
  parallel_rows(n, 1, [&, codes](Span rows) {
    const auto first = std::uint32_t(low), last = std::uint32_t(range);
    if (first == 0 && unseen == 0) return;
    for (Index i = rows.begin; i < rows.end; ++i) {
      // Clamped, because another thread may have been writing to the caller's labels.
      codes[i] = Label(std::min(std::uint32_t(codes[i]) - first, last));
    }
    if (unseen == 0) return;
    std::atomic<Index>* const table = seen.data();
    for (Index i = rows.begin; i < rows.end; ++i) {
      std::atomic<Index>& row = table[codes[i]];
      if (row.load(std::memory_order_relaxed) == 0 && row.exchange(i + 1) == 0) --unseen;
    }
  });
  Indices rows;
  std::vector<Label> ranks;
  for (const auto& row : seen) {
    ranks.push_back(static_cast<Label>(rows.size()));
    if (row) rows.push_back(row - 1);
  }
  if (rows.size() != seen.size()) renumber(codes, n, ranks.data());
  return rows;
}

template std::optional<Indices> encode_integers(const std::int8_t*, Index, Label*);
template std::optional<Indices> encode_integers(const std::int16_t*, Index, Label*);
template std::optional<Indices> encode_integers(const std::int32_t*, Index, Label*);
template std::optional<Indices> encode_integers(const std::int64_t*, Index, Label*);

Indices encode_bytes(const char* labels, Index n, Index size, Label* codes) {
  if (size % 8 == 0) return encode(FixedLabels<std::uint64_t>{labels, size}, n, codes);
  if (size % 4 == 0) return encode(FixedLabels<std::uint32_t>{labels, size}, n, codes);
  return encode(FixedLabels<std::uint8_t>{labels, size}, n, codes);
}

std::string_view text_at(const ArrowText& text, Index i) {
  return text.index_size == 4   ? TextLabels<4>{text}.at(i)
         : text.index_size == 8 ? TextLabels<8>{text}.at(i)
                                : TextLabels<16>{text}.at(i);
}

Indices encode_text(const ArrowText& labels, Index n, Label* codes) {
  if (labels.index_size == 4) return encode(TextLabels<4>{labels}, n, codes);
  if (labels.index_size == 8) return encode(TextLabels<8>{labels}, n, codes);
  return encode(TextLabels<16>{labels}, n, codes);
}

void renumber(Label* codes, Index n, const Label* table) {
  parallel_rows(n, 1, [=](Span rows) {
    for (Index i = rows.begin; i < rows.end; ++i) codes[i] = table[codes[i]];
  });
}

}  // namespace fisherlda
