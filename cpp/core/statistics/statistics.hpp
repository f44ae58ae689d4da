// Class statistics: all that a discriminant needs to know about its rows. They are values, and
// no operation changes one.
#pragma once

#include "core/machine/types.hpp"

namespace fisherlda {

struct Statistics {
  Vector counts;    // total weight of each class; a class may be empty
  Matrix means;     // classes x features
  double rows = 0;  // number of rows of positive weight
  bool per_class = false;

  // The scatter about the class means takes whichever form is smaller. Either it is d x d
  // matrices, one in all or one for each class, where null stands for zero...
  std::vector<SharedMatrix> scatters;
  // ...or it is F'F for a factor F of fewer than d rows, each of which belongs to one class.
  SharedMatrix factor;
  std::vector<Label> owners;

  Index classes() const { return means.rows(); }
  Index features() const { return means.cols(); }
  Index present_classes() const { return (counts.array() > 0).count(); }
  // Weights are frequencies, but small ones do not make rows fewer.
  double effective_rows() const { return std::max(counts.sum(), rows); }
  bool factored() const { return factor != nullptr; }

  // The mean of the class means under these shares, exact where they agree.
  Vector centre(const Vector& shares) const;
  // The median of the class means, about which one distant class costs the others no digits.
  Vector middle() const;
  // The class means less `centre`, and zero for an empty class.
  Matrix centred_means(const Vector& centre) const;

  SharedMatrix within_scatter() const;
  SharedMatrix class_scatter(Index k) const;
  Matrix between_scatter() const;
};

// The statistics of both sets of rows, which number their classes alike.
Statistics merged(const Statistics& a, const Statistics& b);

// With class k moved to positions[k] among `classes`.
Statistics relabelled(const Statistics& s, const std::vector<Label>& positions, Index classes);

// With every weight multiplied by `factor`.
Statistics decayed(const Statistics& s, double factor);

}  // namespace fisherlda
