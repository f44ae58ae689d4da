// Models and statistics as they are stored: flat tables of tagged arrays. A file's sections and a
// pickle's entries are these fields, and docs/model-format.md lists their tags.
#pragma once

#include <string_view>

#include "core/covariance/covariance.hpp"
#include "core/model/model.hpp"

namespace fisherlda {

// What a file holds, as it numbers them.
enum class Kind { linear = 1, quadratic, mapped, statistics };
Kind kind_of(const Model& m);

struct Field {
  std::string tag;
  const void* data;  // float64, row by row, with any alignment
  Index rows, cols;
  SharedMatrix owner;  // null if the numbers belong to what the field was taken from
};

class Fields {
 public:
  // An empty array is left out. The first two keep only a pointer to the numbers.
  void view(const char* tag, const Matrix& m) { add({tag, m.data(), m.rows(), m.cols(), {}}); }
  void view(const char* tag, const Vector& v) { add({tag, v.data(), 1, v.size(), {}}); }
  void own(const char* tag, Matrix m);
  void own(const char* tag, double number);
  void add(Field field);

  // Copies. An absent array is empty.
  bool has(std::string_view tag) const { return find(tag) != nullptr; }
  Matrix matrix(std::string_view tag) const;
  Vector vector(std::string_view tag) const;
  double number(std::string_view tag, double absent) const;

  const std::vector<Field>& all() const { return fields_; }

 private:
  const Field* find(std::string_view tag) const;

  std::vector<Field> fields_;
};

// The fields may point into the argument. Without `with_report` a model has only what predicts,
// and only its kept axes.
Fields fields_of(const Model& m, bool with_report);
Fields fields_of(const Statistics& s, bool with_scatters);
Fields fields_of(const Covariance& c);

// Each throws unless the fields fit together.
Model model_from(Kind kind, const Fields& fields);
Statistics statistics_from(const Fields& fields);
Covariance covariance_from(const Fields& fields);

}  // namespace fisherlda
