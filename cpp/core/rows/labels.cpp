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

// An open-addressing table from a label's bytes to its class number. Labels are read as whole
// Words, which divide their size.
template <class Word>
class ClassTable {
 public:
  ClassTable(const char* labels, Index size) : labels_(labels), size_(size), slots_(256, -1) {}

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
    const char* const label = labels_ + row * size_;
    std::uint64_t hash = 0;
    for (Index b = 0; b < size_; b += sizeof(Word)) {
      hash = ((hash ^ word_at<Word>(label + b)) ^ (hash >> 29)) * 0x9E3779B97F4A7C15u;
    }
    hash = (hash ^ (hash >> 32)) * 0x9E3779B97F4A7C15u;
    for (std::size_t i = hash >> 32;; ++i) {
      Label& slot = slots_[i & (slots_.size() - 1)];
      if (slot < 0 || equal(label, labels_ + rows[slot] * size_)) return slot;
    }
  }

  bool equal(const char* a, const char* b) const {
    for (Index i = 0; i < size_; i += sizeof(Word)) {
      if (word_at<Word>(a + i) != word_at<Word>(b + i)) return false;
    }
    return true;
  }

  void grow() {
    slots_.assign(slots_.size() * 4, -1);
    for (std::size_t k = 0; k < rows.size(); ++k) find(rows[k]) = static_cast<Label>(k);
  }

  const char* labels_;
  Index size_;
  std::vector<Label> slots_;
};

// Each part of the rows numbers its own classes, and a last table joins the numberings.
template <class Word>
Indices encode_words(const char* labels, Index n, Index size, Label* codes) {
  const Index step = std::max<Index>(ceil_div(n, 16), 1 << 14), parts = ceil_div(n, step);
  std::vector<Indices> found(parts);
  parallel_for(parts, [&](Index p) {
    ClassTable<Word> table(labels, size);
    const Span rows = piece(p, step, n);
    for (Index i = rows.begin; i < rows.end; ++i) {
      if (i % (1 << 16) == 0) checkpoint();
      codes[i] = table.code(i);
    }
    found[p] = std::move(table.rows);
  });
  ClassTable<Word> table(labels, size);
  for (Index p = 0; p < parts; ++p) {
    checkpoint();
    std::vector<Label> joined;
    for (const Index row : found[p]) joined.push_back(table.code(row));
    renumber(codes + p * step, piece(p, step, n).size(), joined.data());
  }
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
  if (size % 8 == 0) return encode_words<std::uint64_t>(labels, n, size, codes);
  if (size % 4 == 0) return encode_words<std::uint32_t>(labels, n, size, codes);
  return encode_words<std::uint8_t>(labels, n, size, codes);
}

void renumber(Label* codes, Index n, const Label* table) {
  parallel_rows(n, 1, [=](Span rows) {
    for (Index i = rows.begin; i < rows.end; ++i) codes[i] = table[codes[i]];
  });
}

}  // namespace fisherlda
