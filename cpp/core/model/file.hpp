// The file format of docs/model-format.md. Its parser is that of fisherlda.h.
#pragma once

#include "core/machine/errors.hpp"
#include "core/model/model.hpp"
#include "core/statistics/statistics.hpp"

namespace fisherlda {

// What the classes and the columns are called, as the sections of these names store it. The core
// carries them and does not read them.
struct StoredNames {
  std::string metadata, labels;
};

struct Stored {
  std::variant<Model, Statistics> contents;  // statistics may have no classes and no features
  StoredNames names;
};

// Atomic. They throw FileError.
void save(const std::string& path, const Model& m, const StoredNames& names);
void save(const std::string& path, const Statistics& s, const StoredNames& names);

// They throw BadFile, and the first also FileError.
Stored load(const std::string& path);
Stored load(const void* bytes, std::size_t size);

// The error for contents that do not fit together, although the checksum is right.
BadFile damaged_file(const std::string& cause);

}  // namespace fisherlda
