#include "core/algebra/packed_product.hpp"

#include "core/machine/parallel.hpp"

namespace fisherlda {

template <class T>
PackedRows<T>::PackedRows(Index count, Index depth)
    : count_(count), depth_(depth), strips_(round_up(count, kStrip<T>) * depth) {}

template <class T>
void PackedRows<T>::set(Index first, const Matrix& rows) {
  for (Index j = 0; j < rows.rows(); j += kStrip<T>) {
    Eigen::Map<Eigen::Matrix<T, Eigen::Dynamic, kStrip<T>, Eigen::RowMajor>> strip(
        strips_.data() + (first + j) * depth_, depth_, kStrip<T>);
    const Index some = std::min(kStrip<T>, rows.rows() - j);
    strip.leftCols(some) = rows.middleRows(j, some).transpose().template cast<T>();
    strip.rightCols(kStrip<T> - some).setZero();
  }
}

template <class T>
template <class Out>
void PackedRows<T>::multiply(const Matrix& a, Out* out, Index out_row) const {
  // A panel of b stays in the second-level cache while every tile of a's rows goes along it.
  constexpr Index kPanelBytes = 1 << 18;
  const Index panel = round_up(ceil_div(kPanelBytes, depth_ * Index(sizeof(T))), kStrip<T>);
  const MatrixOf<T> left = a.cast<T>();
  T buffer[kTileRows * kStrip<T>];
  Lookahead none;
  for (Index p = 0; p * panel < count_; ++p) {
    if (p % 16 == 15) checkpoint();
    const Span columns = piece(p, panel, count_);
    for (Index i = 0; i < a.rows(); i += kTileRows) {
      for (Index j = columns.begin; j < columns.end; j += kStrip<T>) {
        const Index rows = std::min(kTileRows, a.rows() - i);
        const Index width = std::min(kStrip<T>, columns.end - j);
        const Tile<T> tile{
            rows, ceil_div(width, simd::kLanes<T>), depth_, left.row(i).data(), depth_,
            1,    strips_.data() + j * depth_};
        Out* const to = out + i * out_row + j;
        if constexpr (std::is_same_v<T, Out>) {
          if (width == kStrip<T>) {
            set_tile(tile, to, out_row, none);
            continue;
          }
        }
        set_tile(tile, buffer, kStrip<T>, none);
        for (Index r = 0; r < rows; ++r) {
          for (Index c = 0; c < width; ++c) to[r * out_row + c] = Out(buffer[r * kStrip<T> + c]);
        }
      }
    }
  }
}

template class PackedRows<float>;
template class PackedRows<double>;
template void PackedRows<float>::multiply(const Matrix&, float*, Index) const;
template void PackedRows<double>::multiply(const Matrix&, float*, Index) const;
template void PackedRows<double>::multiply(const Matrix&, double*, Index) const;

}  // namespace fisherlda
