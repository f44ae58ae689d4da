#include "core/model/file.hpp"

#include <cerrno>
#include <deque>

#include "core/machine/checksum.hpp"
#include "core/machine/files.hpp"
#include "core/machine/memory.hpp"
#include "core/model/fields.hpp"

#define FISHERLDA_CHECKSUM ::fisherlda::checksum
#include <fisherlda.h>

namespace fisherlda {
namespace {

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
              "Numbers are stored as they lie in memory.");

static_assert(kMostScoringAxes == FISHERLDA_MOST_LOADINGS);

struct FileHeader {
  char magic[8];
  std::uint32_t version, kind;
  std::uint64_t size;
  std::uint32_t features, classes, sections, checksum;
};

struct SectionHeader {
  char tag[FISHERLDA_TAG_SIZE];
  std::uint32_t flags, rows, cols;
};
static_assert(sizeof(FileHeader) == 40 && sizeof(SectionHeader) == 24);

template <class T>
std::string_view bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::uint32_t stored_size(Index count) {
  if (count >> 32) throw TooLarge("A file holds arrays of fewer than 2^32 rows and columns.");
  return std::uint32_t(count);
}

void write_file(const std::string& path, Kind kind, Index features, Index classes,
                const StoredNames& names, const Fields& fields) {
  FileHeader header{{},
                    FISHERLDA_FORMAT_VERSION,
                    std::uint32_t(kind),
                    0,
                    stored_size(features),
                    stored_size(classes),
                    0,
                    0};
  std::memcpy(header.magic, FISHERLDA_MAGIC, sizeof header.magic);
  std::deque<SectionHeader> sections;
  std::vector<std::string_view> chunks{bytes_of(header)};
  const auto add = [&](std::string_view tag, std::uint32_t flags, Index rows, Index cols,
                       const void* cells) {
    const std::size_t size = rows * cols * (flags & FISHERLDA_BYTES ? 1 : sizeof(double));
    if (size == 0) return;
    sections.push_back({{}, flags, stored_size(rows), stored_size(cols)});
    tag.copy(sections.back().tag, FISHERLDA_TAG_SIZE);
    chunks.push_back(bytes_of(sections.back()));
    chunks.emplace_back(static_cast<const char*>(cells), size);
    chunks.emplace_back("\0\0\0\0\0\0\0", -size % 8);
  };
  add("metadata", FISHERLDA_BYTES, 1, Index(names.metadata.size()), names.metadata.data());
  add("labels", FISHERLDA_BYTES, 1, Index(names.labels.size()), names.labels.data());
  for (const Field& f : fields.all())
    add(f.tag, f.tag == "sizes" || f.tag == "filled" ? FISHERLDA_OPTIONAL : 0, f.rows, f.cols,
        f.data);

  std::uint32_t total = 0;
  header.size = sizeof total;
  for (const std::string_view chunk : chunks) header.size += chunk.size();
  header.sections = std::uint32_t(sections.size());
  header.checksum = checksum(&header, offsetof(FileHeader, checksum));
  for (const std::string_view chunk : chunks) total = checksum(chunk.data(), chunk.size(), total);
  chunks.push_back(bytes_of(total));
  replace_file(path, chunks);
}

void require_ok(int status) {
  if (status != FISHERLDA_OK) throw BadFile(fisherlda_message(status));
}

std::string text_of(const fisherlda_array& a) {
  return a.rows ? std::string(reinterpret_cast<const char*>(a.data), a.rows * a.cols) : "";
}

std::variant<Model, Statistics> contents_of(const fisherlda_model& file) {
  Fields fields;
  for (int s = FISHERLDA_CENTRE; s < FISHERLDA_SECTIONS; ++s) {
    const fisherlda_array& a = file.sections[s];
    fields.add({fisherlda_tag(s), a.data, Index(a.rows), Index(a.cols), {}});
  }
  if (Kind(file.kind) == Kind::statistics) return statistics_from(fields);
  Model m = model_from(Kind(file.kind), fields);
  require(m.inputs() == Index(file.n_features), "the feature map does not match the model");
  return m;
}

}  // namespace

void save(const std::string& path, const Model& m, const StoredNames& names) {
  write_file(path, kind_of(m), m.inputs(), m.classes(), names, fields_of(m, false));
}

void save(const std::string& path, const Statistics& s, const StoredNames& names) {
  write_file(path, Kind::statistics, s.features(), s.classes(), names, fields_of(s, true));
}

// The rest of the file is read only once its header has vouched for its size.
Stored load(const std::string& path) {
  File file(path, File::Mode::read);
  char start[FISHERLDA_HEADER_SIZE];
  const std::size_t head = file.read(start, sizeof start);
  const std::size_t size = head < sizeof start ? head : file.size();
  if (size < head) throw FileError(EINVAL, "It is not a regular file, so its size is not known");
  require_ok(fisherlda_check_header(start, size));
  const Index numbers = ceil_div(Index(size), sizeof(double));
  require_memory(2, 1, numbers, "Opening this file", "It needs a larger machine.");
  Matrix buffer = uninitialized(1, numbers);
  char* const bytes = reinterpret_cast<char*>(buffer.data());
  std::memcpy(bytes, start, head);
  return load(bytes, head + file.read(bytes + head, size - head));
}

Stored load(const void* bytes, std::size_t size) {
  fisherlda_model file;
  const int status = fisherlda_parse(&file, bytes, size);
  if (*file.unknown)
    throw BadFile(fisherlda_message(status) + (", for its section '" + std::string(file.unknown)) +
                  "'");
  require_ok(status);
  try {
    return {contents_of(file),
            {text_of(file.sections[FISHERLDA_METADATA]), text_of(file.sections[FISHERLDA_LABELS])}};
  } catch (const std::invalid_argument& error) {
    throw damaged_file(error.what());
  }
}

BadFile damaged_file(const std::string& cause) { return BadFile("damaged file (" + cause + ")"); }

}  // namespace fisherlda
