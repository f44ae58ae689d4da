#include "check.hpp"
#include "core/algebra/cholesky.hpp"
#include "core/algebra/eigensolver.hpp"
#include "core/algebra/f_distribution.hpp"

namespace fisherlda::checks {

CHECK(products_at_the_edges_of_tiles) {
  for (const Index size : {1, 3, 11, 25, 49, 130}) {
    const Matrix a = random_matrix(size + 2, size), b = random_matrix(size, 2 * size + 1, 1);
    EXPECT(near(product(a, b), a * b));
    EXPECT(near(product_nt(a, transposed(b)), a * b));
    EXPECT(near(cross_product(a), a.transpose() * a));
    EXPECT(near(gram(a), a * a.transpose()));
  }
}

CHECK(cholesky_reveals_rank) {
  for (const Index rank : {1, 30, 150}) {
    const Matrix a = cross_product(random_matrix(rank, 160));
    const Cholesky factor(a, 1e-9);
    const Matrix root = factor.root();
    EXPECT(factor.rank() == rank && near(root * root.transpose(), a));
  }
}

CHECK(eigenpairs_solve_the_pencil) {
  for (const Index order : {1, 20, 140}) {
    const Matrix a = cross_product(random_matrix(order, order)),
                 b = cross_product(random_matrix(3 * order, order, 1));
    const auto [values, vectors] = eigenpairs(a, b);
    const Matrix times_b = vectors * b;
    EXPECT(near(vectors * a, values.asDiagonal() * times_b));
    EXPECT(near(times_b * vectors.transpose(), Matrix::Identity(order, order)));
    EXPECT(std::is_sorted(values.begin(), values.end(), std::greater()));
  }
}

// On 2 and m degrees of freedom the tail is (1 + 2 f / m)^(-m / 2).
CHECK(the_f_distribution_has_its_closed_form) {
  for (const double f : {0.1, 3.0, 200.0})
    EXPECT(std::abs(f_tail(f, 2, 9) / std::pow(1 + 2 * f / 9, -4.5) - 1) < 1e-10);
}

}  // namespace fisherlda::checks
