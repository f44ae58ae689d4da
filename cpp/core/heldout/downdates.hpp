// The covariances regularised(A - beta e'e), for one A and any residual e. Fixed shrinkage adds a
// multiple of the identity, so Sherman and Morrison's formula undoes both in A's eigenbasis.
#pragma once

#include "core/algebra/eigensolver.hpp"
#include "core/covariance/covariance_model.hpp"
#include "core/heldout/removal.hpp"

namespace fisherlda {

// Wide rows are replaced by their coordinates in their own span. This is what must still be known
// of the rows themselves.
struct OriginalRows {
  Index features;
  double longest = 0;  // the largest squared length, if the coordinates came from inner products
};

class Downdates {
 public:
  // With `full_rank`, as for QDA, a row needs a refit unless A is regular.
  Downdates(const Statistics& s, const CovarianceRule& rule, const Scatter& a,
            OriginalRows original, bool full_rank);

  // Coordinates in which A is diagonal.
  Matrix rotate(MatrixIn x) const;

  // The inverse of the covariance without one residual.
  class Inverse {
   public:
    explicit Inverse(const Downdates& family) : f_(family) {}

    // False if the row needs a refit.
    bool set(const Eigen::Ref<const Vector>& e, double beta);

    template <class U>
    double distance(const U& u) const {
      return without_.square_of(u.cwiseAbs2().dot(precisions_), u.dot(solved_));
    }

    double log_determinant() const;

   private:
    const Downdates& f_;
    Vector precisions_, solved_;
    double ridge_ = 0;
    Downdate without_;
  };

 private:
  const CovarianceRule& rule_;
  OriginalRows original_;
  std::optional<CovarianceModel> unridged_;
  Spectrum spectrum_;
  double log_determinant_ = 0;
  double least_share_;  // of the determinant that a row may leave behind
};

}  // namespace fisherlda
