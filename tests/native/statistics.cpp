#include "check.hpp"
#include "core/statistics/accumulate.hpp"

namespace fisherlda::checks {

CHECK(statistics_are_the_sums_that_they_stand_for) {
  for (const auto& [n, d] : {std::pair(3000, 2), {900, 37}, {30, 70}, {1200, 330}}) {
    const Problem p(n, d);
    const Statistics s = accumulate(p.sample(), {true});
    EXPECT(near(s.means, p.means()) && near(s.class_scatter(1).dense(), p.scatter(1)));
    EXPECT(near(accumulate(p.sample()).within_scatter().dense(), p.scatter()));
  }
}

CHECK(merged_parts_are_the_whole) {
  const Problem p(300, 20);
  for (const Index cut : {1, 15, 150}) {
    Indices parts[2];
    for (Index i = 0; i < 300; ++i) parts[i >= cut].push_back(i);
    const Statistics s = merged(accumulate(*Subsample(p.sample(), parts[0])),
                                accumulate(*Subsample(p.sample(), parts[1])));
    EXPECT(near(s.means, p.means()) && near(s.within_scatter().dense(), p.scatter()));
  }
}

CHECK(rows_of_bytes_are_exact) {
  Problem p(900, 70);
  const MatrixOf<std::int8_t> bytes = (p.x * 20).cast<std::int8_t>();
  p.x = bytes.cast<double>();
  const Statistics s =
      accumulate(p.sample().with(DenseRows(bytes.data(), Scalar::i8, 900, 70, 70, 1)));
  EXPECT(s.arithmetic == Arithmetic::integer &&
         near(s.within_scatter().dense(), p.scatter(), 1e-13));
}

CHECK(a_cell_that_is_not_finite_is_refused) {
  Problem p(300, 20);
  p.x(299, 19) = kNaN;
  EXPECT(throws<std::invalid_argument>([&] { accumulate(p.sample()); }));
}

}  // namespace fisherlda::checks
