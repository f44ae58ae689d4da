// Checks of what a C caller passes.
#pragma once

#include "core/model/file.hpp"
#include "core/rows/rows.hpp"

namespace fisherlda::library {

[[noreturn]] __attribute__((noinline)) inline void refuse(const char* name, const char* reason) {
  throw std::invalid_argument(std::string(name) + " " + reason + ".");
}

template <class T>
T& given(T* pointer, const char* name) {
  if (!pointer) refuse(name, "is null");
  return *pointer;
}

// Where a new handle goes. It is null until the call has succeeded.
template <class Handle>
Handle*& cleared(Handle** out) {
  return given(out, "out") = nullptr;
}

// Checks an array of n rows of `width`, which may be null if there are none.
template <class T>
T* array_of(T* data, Index n, Index width, const char* name) {
  constexpr double kMostBytes = 0x1p48;  // no address is wider
  if (n < 0) refuse("n", "is negative");
  if (double(n) * double(width) * sizeof(T) > kMostBytes) refuse("n", "is larger than any array");
  if (n > 0 && !data) refuse(name, "is null");
  return data;
}

template <class T>
DenseRows rows_of(const T* X, Index n, Index d) {
  const Index size = sizeof(T);
  return {array_of(X, n, d, "X"), size == 4 ? Scalar::f32 : Scalar::f64, n, d, d * size, size};
}

// Returns work(path), and names the file in any error about it.
template <class Work>
auto on_file(const char* verb, const char* path, const Work& work) {
  const std::string name = &given(path, "path"),
                    prefix = std::string("Cannot ") + verb + " '" + name + "': ";
  try {
    return work(name);
  } catch (const BadFile& error) {
    throw BadFile(prefix + error.what() + ".");
  } catch (const FileError& error) {
    throw FileError(error.number, prefix + error.what() + ".");
  }
}

inline Stored load_bytes(const void* bytes, std::size_t size) {
  if (size > 0 && !bytes) refuse("bytes", "is null");
  return load(bytes, size);
}

}  // namespace fisherlda::library
