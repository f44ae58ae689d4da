#include "core/algebra/multiply.hpp"

#include "core/machine/parallel.hpp"
#include "core/machine/tile.hpp"

namespace fisherlda {
namespace {

using namespace simd;

// A packed block of b is at most this deep and wide, which the second-level cache holds.
constexpr Index kDepth = 192, kWidth = 192;

// strip[p * kS + j] = sign * from[j * step + p], for j < count and p < depth; other lanes are zero.
void pack_transposed(const double* from, Index step, Index count, Index depth, double sign,
                     double* strip) {
  for (Index j = 0; j < padded(count); j += kW) {
    for (Index p = 0; p < depth; p += kW) {
      Square<double> square;
      const Index some = std::min(kW, depth - p);
      FISHERLDA_UNROLL
      for (Index v = 0; v < kW; ++v) {
        const double* const row = from + (j + v) * step + p;
        square.packet[v] = j + v >= count ? Vec<double>{}
                           : some == kW   ? load(row)
                                          : load_first<double>(row, some);
      }
      transpose(square);
      for (Index v = 0; v < some; ++v) store(strip + (p + v) * kS + j, sign * square.packet[v]);
    }
  }
}

void unpack_transposed(const double* strip, MatrixOut x) {
  const Index whole = x.cols() / kW * kW;
  for (Index j = 0; j < x.rows(); j += kW) {
    const Index some = std::min(kW, x.rows() - j);
    for (Index p = 0; p < whole; p += kW) {
      Square<double> square;
      FISHERLDA_UNROLL
      for (Index v = 0; v < kW; ++v) square.packet[v] = load(strip + (p + v) * kS + j);
      transpose(square);
      for (Index v = 0; v < some; ++v) store(&x(j + v, p), square.packet[v]);
    }
    for (Index p = whole; p < x.cols(); ++p) {
      for (Index v = 0; v < some; ++v) x(j + v, p) = strip[p * kS + j + v];
    }
  }
}

void pack_strips(Strided b, Span depth, Span columns, double sign, double* strips) {
  for (Index j = columns.begin; j < columns.end; j += kS, strips += kS * depth.size()) {
    const Index count = std::min(kS, columns.end - j);
    if (b.col_step != 1) {
      pack_transposed(b.at(depth.begin, j), b.col_step, count, depth.size(), sign, strips);
      continue;
    }
    for (Index p = 0; p < depth.size(); ++p) {
      const double* const row = b.at(depth.begin + p, j);
      for (Index v = 0; v < count; v += kW) {
        store(strips + p * kS + v,
              sign * (v + kW <= count ? load(row + v) : load_first<double>(row + v, count - v)));
      }
    }
  }
}

// Tiles write whole vectors, so one that overhangs the edge goes through a buffer.
void add_within(const Tile<double>& tile, double* c, Index c_row, Index count, Lookahead& ahead) {
  if (count == tile.vectors * kW) return add_tile(tile, c, c_row, ahead);
  double buffer[kTileRows * kS];
  set_tile(tile, buffer, kS, ahead);
  for (Index i = 0; i < tile.rows; ++i) {
    for (Index j = 0; j < count; ++j) c[i * c_row + j] += buffer[i * kS + j];
  }
}

// Each lane of the strip is one row of x. Solves for columns j + i, of a diagonal tile.
// `known` has the products with the columns that are already solved.
template <bool Forward>
void solve_tile(MatrixIn u, Index j, Index count, Index vectors, const double* known,
                double* strip) {
  for (Index step = 0; step < count; ++step) {
    const Index i = Forward ? step : count - 1 - step;
    const double inverse = 1 / u(j + i, j + i);
    for (Index v = 0; v < vectors * kW; v += kW) {
      Vec<double> value = load(strip + (j + i) * kS + v) - load(known + i * kS + v);
      for (Index p = Forward ? 0 : i + 1; p < (Forward ? i : count); ++p) {
        value -= (Forward ? u(j + p, j + i) : u(j + i, j + p)) * load(strip + (j + p) * kS + v);
      }
      store(strip + (j + i) * kS + v, value * inverse);
    }
  }
}

// Calls solve(strip, vectors, columns) for each strip of rows, with the columns that are not all
// zero.
template <class Solve>
void by_strips(MatrixOut x, const Solve& solve) {
  Vector strip(x.cols() * kS);
  for (Index first = 0; first < x.rows(); first += kS) {
    if (x.cols() > 512) checkpoint();
    auto rows = x.middleRows(first, std::min(kS, x.rows() - first));
    pack_transposed(rows.data(), x.outerStride(), rows.rows(), x.cols(), 1, strip.data());
    const auto is_zero = [&](Index j) { return !strip.segment(j * kS, rows.rows()).any(); };
    Span used{0, x.cols()};
    while (used.size() > 0 && is_zero(used.begin)) ++used.begin;
    while (used.size() > 0 && is_zero(used.end - 1)) --used.end;
    solve(strip.data(), ceil_div(rows.rows(), kW), used);
    unpack_transposed(strip.data(), rows);
  }
}

}  // namespace

void multiply_add(MatrixOut c, Strided a, Strided b, double sign) {
  if (c.size() == 0 || a.cols == 0) return;
  const Index step = ceil_div(a.cols, ceil_div(a.cols, kDepth));
  Vector strips(step * round_up(std::min(kWidth, b.cols), kS));
  double gathered[kDepth * kTileRows];
  Lookahead none;
  for (Index block = 0; block * kWidth < b.cols; ++block) {
    const Span columns = piece(block, kWidth, b.cols);
    for (Index part = 0; part * step < a.cols; ++part) {
      const Span depth = piece(part, step, a.cols);
      if (part % 16 == 15) checkpoint();
      pack_strips(b, depth, columns, sign, strips.data());
      for (Index i = 0; i < a.rows; i += kTileRows) {
        Tile<double> tile{std::min(kTileRows, a.rows - i),
                          0,
                          depth.size(),
                          a.at(i, depth.begin),
                          a.row_step,
                          a.col_step,
                          nullptr};
        if (a.col_step != 1) {
          for (Index p = 0; p < depth.size(); ++p) {
            for (Index r = 0; r < kTileRows; ++r)
              gathered[p * kTileRows + r] = r < tile.rows ? *a.at(i + r, depth.begin + p) : 0;
          }
          tile.a = gathered;
          tile.a_row = 1;
          tile.a_step = kTileRows;
        }
        for (Index j = columns.begin; j < columns.end; j += kS) {
          const Index count = std::min(kS, columns.end - j);
          tile.vectors = ceil_div(count, kW);
          tile.strip = strips.data() + (j - columns.begin) * depth.size();
          add_within(tile, &c(i, j), c.outerStride(), count, none);
        }
      }
    }
  }
}

// The panel of columns from j starts at j (j - kTileRows) / 2, and has the j rows above them.
Vector column_panels(MatrixIn u) {
  const Index n = u.rows(), whole = round_up(n, kTileRows);
  Vector panels(whole * (whole - kTileRows) / 2);
  parallel_rows(ceil_div(n, kTileRows), 4 * n, [&](Span tiles) {
    for (Index j = tiles.begin * kTileRows; j < tiles.end * kTileRows; j += kTileRows) {
      double* to = panels.data() + j * (j - kTileRows) / 2;
      for (Index p = 0; p < j; ++p, to += kTileRows) {
        j + kTileRows <= n ? std::copy_n(&u.coeffRef(p, j), kTileRows, to)
                           : std::copy_n(&u.coeffRef(p, j), n - j, to);
      }
    }
  });
  return panels;
}

void substitute_forward(MatrixIn u, const Vector& panels, MatrixOut x) {
  by_strips(x, [&](double* strip, Index vectors, Span used) {
    const Index first = used.begin / kTileRows * kTileRows;
    double known[kTileRows * kS];
    for (Index j = first; j < u.rows(); j += kTileRows) {
      const Index count = std::min(kTileRows, u.rows() - j);
      const double* const panel = panels.data() + j * (j - kTileRows) / 2 + first * kTileRows;
      Lookahead ahead{panel, kTileRows * Index(sizeof(double)), 1024};
      set_tile<double>({count, vectors, j - first, panel, 1, kTileRows, strip + first * kS}, known,
                       kS, ahead);
      solve_tile<true>(u, j, count, vectors, known, strip);
    }
  });
}

void substitute_backward(MatrixIn u, MatrixOut x) {
  by_strips(x, [&](double* strip, Index vectors, Span used) {
    double known[kTileRows * kS];
    Lookahead none;
    for (Index end = used.end; end > 0; end -= kTileRows) {
      const Index count = std::min(kTileRows, end), j = end - count;
      set_tile<double>({count, vectors, used.end - end, &u.coeffRef(j, 0) + end, u.outerStride(), 1,
                        strip + end * kS},
                       known, kS, none);
      solve_tile<false>(u, j, count, vectors, known, strip);
    }
  });
}

}  // namespace fisherlda
