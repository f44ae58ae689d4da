// The errors that a caller may tell apart. Any other bad input throws std::invalid_argument.
#pragma once

#include <system_error>

#include "core/machine/types.hpp"

namespace fisherlda {

// The job is past a stated limit, or cannot fit in memory.
struct TooLarge : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The system could not read or write a file. The message does not name it.
struct FileError : std::runtime_error {
  explicit FileError(int number) : FileError(number, std::generic_category().message(number)) {}
  FileError(int number, const std::string& reason) : std::runtime_error(reason), number(number) {}
  int number;  // as errno has them
};

// The bytes are not a file that this release can read. The message says why.
struct BadFile : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

// An error about one class. Its message calls that by its number, and a caller who knows the labels
// can name it instead.
class ClassError : public std::invalid_argument {
 public:
  // In `pattern`, "{}" stands for the class and "{labels}" for the labels as a whole.
  ClassError(const std::string& pattern, Index index, bool singular = false)
      : std::invalid_argument(
            filled(filled(pattern, "{}", std::to_string(index)), "{labels}", "The training set")),
        pattern(pattern),
        index(index),
        singular(singular) {}

  std::string pattern;
  Index index;
  bool singular;      // a covariance is not of full rank
  Index target = -1;  // whose class it is, where there are several

 private:
  static std::string filled(std::string text, const std::string& blank, const std::string& name) {
    for (std::size_t at = 0; (at = text.find(blank, at)) != text.npos; at += name.size())
      text.replace(at, blank.size(), name);
    return text;
  }
};

// Does the work of one target among several, and has any refusal say which.
template <class Work>
void for_target(Index target, const Work& work) {
  const auto named = [&](const std::string& text) {
    return "Target " + std::to_string(target) + ": " + text;
  };
  try {
    work();
  } catch (const ClassError& error) {
    ClassError own(named(error.pattern), error.index, error.singular);
    own.target = target;
    throw own;
  } catch (const TooLarge& error) {
    throw TooLarge(named(error.what()));
  } catch (const std::invalid_argument& error) {
    // Only the refusal of a cell knows where its column stands in X.
    const std::string text = error.what();
    const bool counts_columns = text.find(" in column") != text.npos;
    throw std::invalid_argument(
        named(text) + (counts_columns ? " Those numbers count the target's own columns." : ""));
  }
}

}  // namespace fisherlda
