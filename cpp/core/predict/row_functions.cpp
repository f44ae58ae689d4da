#include "core/predict/row_functions.hpp"

namespace fisherlda {

double quadratic_form(const Functions<double>& f, const double* u, Index group) {
  const Index size = f.centre.size(), end = (group + 1) * f.forms.group;
  const bool low_rank = f.forms.precisions.size() > 0;
  double q = 0;
  for (Index r = group * f.forms.group; r < end;) {
    double z[4];
    const Index rows = r + 4 <= end ? 4 : 1;
    const Index depth = *std::max_element(&f.forms.depths[r], &f.forms.depths[r] + rows);
    (rows == 4 ? dots<4> : dots<1>)(u, f.forms.factors.weights.data() + r * size, size, depth, z);
    for (Index i = 0; i < rows; ++i, ++r) {
      const double square = std::pow(z[i] + f.forms.factors.constants[r], 2);
      q += low_rank && r < end - f.forms.added ? -square : square;
    }
  }
  if (!low_rank) return q;
  return q + (Eigen::Map<const Vector>(u, size) - f.forms.means.row(group))
                 .cwiseAbs2()
                 .dot(f.forms.precisions.row(group));
}

}  // namespace fisherlda
