// Reading files, and replacing them atomically. Paths are UTF-8 on Windows, and bytes elsewhere.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace fisherlda {

// An open file. Every failure is a FileError.
class File {
 public:
  enum class Mode { read, create };  // `create` fails if there is such a file
  File(const std::string& path, Mode mode);
  ~File();
  File(const File&) = delete;

  std::uint64_t size() const;
  std::size_t read(char* out, std::size_t size);  // fewer only at the end of the file
  void write(std::string_view bytes);

  // Takes the owner and mode of that file, if there is one. Throws unless it may be replaced.
  void take_place_of(const std::string& path);

  // Returns once the bytes are on the disk.
  void close();

 private:
  int descriptor_;
};

// Writes beside the file and renames, so that a failure leaves the old one whole.
void replace_file(const std::string& path, const std::vector<std::string_view>& chunks);

}  // namespace fisherlda
