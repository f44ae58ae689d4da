#include "core/machine/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <filesystem>
#include <random>
#include <utility>

#include "core/machine/errors.hpp"
#include "core/machine/parallel.hpp"

#ifdef _WIN32
#include <io.h>
#else
#include <unistd.h>
#endif

namespace fisherlda {
namespace {

namespace fs = std::filesystem;

// Between checkpoints.
constexpr std::size_t kMostBytesAtOnce = 1 << 24;

// Retries a system call that a signal has cut short, and throws if it fails.
template <class Call>
auto system_call(const Call& call) {
  for (;; checkpoint()) {
    const auto result = call();
    if (result >= 0) return result;
    if (errno != EINTR) throw FileError(errno);
  }
}

void throw_if(const std::error_code& error) {
  if (error) throw FileError(error.default_error_condition().value(), error.message());
}

fs::path native_path(const std::string& path) {
  require(path.find('\0') == path.npos, "The path has a null character.");
  return fs::u8path(path);
}

// Saving through a symbolic link replaces the file that it names, which may not exist yet.
fs::path behind_links(fs::path path) {
  std::error_code error;
  for (int links = 0; fs::is_symlink(path, error); ++links) {
    if (links == 40) throw FileError(ELOOP);
    path = path.parent_path() / fs::read_symlink(path, error);
    throw_if(error);
  }
  return path;
}

}  // namespace

File::File(const std::string& path, Mode mode) {
  const fs::path native = native_path(path);
  const int flags = mode == Mode::read ? O_RDONLY : O_WRONLY | O_CREAT | O_EXCL;
#ifdef _WIN32
  descriptor_ = system_call(
      [&] { return _wopen(native.c_str(), flags | O_BINARY | O_NOINHERIT, S_IREAD | S_IWRITE); });
#else
  descriptor_ = system_call([&] { return ::open(native.c_str(), flags | O_CLOEXEC, 0666); });
#endif
}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

std::uint64_t File::size() const {
#ifdef _WIN32
  return system_call([&] { return _filelengthi64(descriptor_); });
#else
  struct stat status;
  system_call([&] { return fstat(descriptor_, &status); });
  return status.st_size;
#endif
}

std::size_t File::read(char* out, std::size_t size) {
  std::size_t done = 0;
  for (std::size_t got = 1; got > 0 && done < size; done += got, checkpoint()) {
    const auto most = unsigned(std::min(size - done, kMostBytesAtOnce));
    got = system_call([&] { return ::read(descriptor_, out + done, most); });
  }
  return done;
}

void File::write(std::string_view bytes) {
  for (; !bytes.empty(); checkpoint()) {
    const auto most = unsigned(std::min(bytes.size(), kMostBytesAtOnce));
    bytes.remove_prefix(system_call([&] { return ::write(descriptor_, bytes.data(), most); }));
  }
}

void File::take_place_of(const std::string& path) {
  const fs::path native = native_path(path);
  std::error_code error;
  const fs::file_status old = fs::status(native, error);
  if (old.type() == fs::file_type::not_found) return;
  throw_if(error);
  if (!fs::is_regular_file(old)) {
    throw FileError(fs::is_directory(old) ? EISDIR : EINVAL,
                    "It is not a regular file, so it is not replaced");
  }
  const FileError read_only(EACCES, "The file is read-only");
  if ((old.permissions() & fs::perms(0222)) == fs::perms::none) throw read_only;
#ifndef _WIN32
  if (access(native.c_str(), W_OK) != 0) throw read_only;
  struct stat theirs, ours;
  system_call([&] { return stat(native.c_str(), &theirs); });
  system_call([&] { return fstat(descriptor_, &ours); });
  if (theirs.st_uid != ours.st_uid || theirs.st_gid != ours.st_gid)
    system_call([&] { return fchown(descriptor_, theirs.st_uid, theirs.st_gid); });
  system_call([&] { return fchmod(descriptor_, theirs.st_mode & 07777); });
#endif
}

void File::close() {
#ifdef _WIN32
  system_call([&] { return _commit(descriptor_); });
#elif defined(__APPLE__)
  // There fsync leaves the disk free to write the new name first. Some file systems have no
  // barrier.
  system_call([&] { return fcntl(descriptor_, F_BARRIERFSYNC) == 0 ? 0 : fsync(descriptor_); });
#else
  system_call([&] { return fsync(descriptor_); });
#endif
  if (::close(std::exchange(descriptor_, -1)) != 0 && errno != EINTR) throw FileError(errno);
}

void replace_file(const std::string& path, const std::vector<std::string_view>& chunks) {
  const fs::path target = behind_links(native_path(path));
  std::random_device random;
  const std::uint64_t name = std::uint64_t(random()) << 32 | random();
  const fs::path temporary = target.parent_path() / (".fisherlda-" + std::to_string(name) + ".tmp");
  std::error_code error;
  try {
    File file(temporary.u8string(), File::Mode::create);
    file.take_place_of(target.u8string());
    for (const std::string_view chunk : chunks) file.write(chunk);
    file.close();
    fs::rename(temporary, target, error);
    throw_if(error);
  } catch (...) {
    fs::remove(temporary, error);
    throw;
  }
}

}  // namespace fisherlda
