// Evaluates functions on many rows, block by block. Each lane of a vector is one row, so scores,
// argmax and softmax need no work across lanes.
#pragma once

#include "core/predict/job.hpp"
#include "core/predict/screen.hpp"
#include "core/predict/sparse_weights.hpp"
#include "core/rows/row_block.hpp"

namespace fisherlda {

template <class T>
class BlockScorer {
 public:
  using Scalar = T;
  using V = simd::Vec<T>;
  static constexpr Index kW = simd::kLanes<T>, kS = kStrip<T>;
  static constexpr bool kSingle = std::is_same_v<T, float>;

  // It holds `kept` rows of results. In float32 the functions are those of the screen.
  BlockScorer(const ScoringJob& job, const Functions<T>& f, const Screen* screen,
              const SparseWeights* sparse, Index block, Index kept)
      : job_(job),
        f_(f),
        screen_(screen),
        sparse_(sparse),
        block_(round_up(block, kS)),
        results_(Buffer<T>::Zero(block_ * (kept + 4))),
        doubts_(row(kept + 3)) {
    if (!sparse) u_.emplace(job.rows, f.centre.data(), block_);
    if (sparse) by_row_.resize(block_, sparse->of_zero.size());
    if (f_.forms.group > 0) form_.resize(block_), products_.resize(kTileRows * block_);
  }

  // Large weights come from far away, so they are used on as many rows as the second-level cache
  // holds. Otherwise the rows stay in the first.
  static Index most_rows(const ScoringJob& job) {
    const bool is_large = job.functions.multiplications() > 1 << 14;
    const Index budget = is_large || !job.rows.in_place().by_row() ? 384 << 10 : 16 << 10;
    return kS * std::clamp<Index>(budget / (job.rows.width * kS * Index(sizeof(T))), 1, 8);
  }

  void load_block(Span span) {
    span_ = span;
    lanes_ = round_up(span.size(), kW);
    std::fill_n(doubts_, lanes_, T(0));
    for (Index r = 0; sparse_ && r < span.size(); ++r)
      sparse_->multiply(*job_.rows.sparse(), job_.rows.number(span.begin + r),
                        by_row_.row(r).data());
    if (sparse_) return;
    const Index tiles = ceil_div(f_.linear.weights.rows(), kTileRows) +
                        ceil_div(f_.forms.factors.size(), 2 * kTileRows);
    ahead_ = u_->load(span, tiles * ceil_div(lanes_, kS) * f_.width);
  }

  // Lists the places of the block's rows that are not finite, or that float32 is unsure of.
  void list_left_over(Indices& left_over) const {
    V any{};
    for (Index r = 0; r < lanes_; r += kW) any += simd::load(doubts_ + r);
    for (Index r = 0; simd::sum(any) != 0 && r < span_.size(); ++r) {
      if (doubts_[r] != 0) left_over.push_back(place(r));
    }
  }

  bool is_finite(Index r) const { return doubts_[r] == 0; }
  const ScoringJob& job() const { return job_; }
  const Functions<T>& functions() const { return f_; }
  const Screen& screen() const { return *screen_; }
  Span span() const { return span_; }
  Index lanes() const { return lanes_; }
  Index place(Index r) const { return job_.place(span_.begin + r); }
  RowsInLanes centred(Index r) { return {u_->lane(r)}; }

  // The rows of results, and three more to work in.
  T* row(Index k) { return results_.data() + k * block_; }

  // Of the only group of factors.
  const T* shared_form() const { return form_.data(); }

  void evaluate(Span outputs, T* out) {
    if (f_.has_weights()) affine(f_.linear, outputs, out);
    if (f_.forms.group == 0) return;
    for (Index k = outputs.begin; k < outputs.end; ++k, out += block_) {
      if (f_.forms.groups() > 1 || k == 0) form(f_.forms.groups() > 1 ? k : 0);
      for (Index r = 0; r < lanes_; r += kW) {
        const V rest =
            f_.has_weights() ? simd::load(out + r) : simd::broadcast(f_.linear.constants[k]);
        simd::store(out + r, rest - simd::load(&form_[r]) / 2);
      }
    }
  }

  // Leaves over the rows from lane r unless `value` is above `limit`.
  void recheck_unless_above(Index r, V value, V limit) {
    simd::store(doubts_ + r, value > limit ? simd::load(doubts_ + r) : simd::broadcast(T(1)));
  }

  // Writes the first `columns` rows of results as that many columns of `out`.
  template <class Out>
  void write(Index columns, Out* out) {
    const Index count = span_.size(), whole = columns / kW * kW;
    for (Index r = 0; r < count && whole > 0; r += kW) {
      for (Index k = 0; k < whole; k += kW) {
        simd::Square<T> square;
        FISHERLDA_UNROLL
        for (Index i = 0; i < kW; ++i) square.packet[i] = simd::load(row(k + i) + r);
        simd::transpose(square);
        for (Index i = 0; i < std::min(kW, count - r); ++i)
          simd::store(out + place(r + i) * columns + k, square.packet[i]);
      }
    }
    for (Index r = 0; r < count; ++r) {
      Out* const to = out + place(r) * columns;
      for (Index k = whole; k < columns; ++k) to[k] = static_cast<Out>(row(k)[r]);
    }
  }

 private:
  // The products of up to kTileRows rows of weights with every row of the block.
  void multiply(const Affine<T>& f, Span outputs, Index depth, T* out) {
    if (sparse_) {
      const Index offset = &f == &f_.linear ? 0 : f_.linear.weights.rows();
      for (Index k = outputs.begin; k < outputs.end; ++k, out += block_) {
        for (Index r = 0; r < lanes_; ++r)
          out[r] = T(by_row_(std::min(r, span_.size() - 1), offset + k));
      }
      return;
    }
    for (Index r = 0; r < lanes_; r += kS) {
      set_tile<T>({outputs.size(), std::min(kTileVectors, (lanes_ - r) / kW), depth,
                   f.weights.row(outputs.begin).data(), f.weights.cols(), 1, u_->lane(r)},
                  out + r, block_, ahead_);
    }
  }

  void affine(const Affine<T>& f, Span outputs, T* out) {
    for (Index first = outputs.begin; first < outputs.end; first += kTileRows) {
      const Index count = std::min(kTileRows, outputs.end - first);
      multiply(f, {first, first + count}, f_.width, out);
      for (Index r = 0; r < lanes_; r += kW) {
        V doubt = simd::load(doubts_ + r);
        for (Index i = 0; i < count; ++i) {
          const V value = simd::load(out + i * block_ + r);
          doubt += value * 0;
          simd::store(out + i * block_ + r, value + f.constants[first + i]);
        }
        simd::store(doubts_ + r, doubt);
      }
      out += count * block_;
    }
  }

  void form(Index group) {
    using namespace simd;
    const Index end = (group + 1) * f_.forms.group;
    form_.setZero();
    if (f_.forms.precisions.size() > 0) diagonal_form(group);
    for (Index first = group * f_.forms.group; first < end; first += kTileRows) {
      const Index count = std::min(kTileRows, end - first);
      if (end * f_.width > 1 << 22 && first % (32 * kTileRows) < kTileRows) checkpoint();
      const Index* const depths = &f_.forms.depths[first];
      multiply(f_.forms.factors, {first, first + count}, *std::max_element(depths, depths + count),
               products_.data());
      T signs[kTileRows];
      for (Index i = 0; i < count; ++i) signs[i] = f_.forms.sign(first + i);
      for (Index r = 0; r < lanes_; r += kW) {
        V q = load(&form_[r]);
        for (Index i = 0; i < count; ++i) {
          const V z = load(&products_[i * block_ + r]) + f_.forms.factors.constants[first + i];
          q += signs[i] * z * z;
        }
        store(&form_[r], q);
      }
    }
    for (Index r = 0; r < lanes_; r += kW)
      store(doubts_ + r, load(doubts_ + r) + load(&form_[r]) * 0);
  }

  void diagonal_form(Index group) {
    if constexpr (!kSingle) {
      for (Index r = 0; sparse_ && r < span_.size(); ++r)
        form_[r] =
            sparse_->diagonal_form(*job_.rows.sparse(), job_.rows.number(span_.begin + r), group);
      for (Index r = 0; !sparse_ && r < lanes_; r += kW) {
        V q = simd::broadcast(T(0));
        const T* const u = u_->lane(r);
        for (Index j = 0; j < f_.width; ++j) {
          const V z = simd::load(u + j * kS) - f_.forms.means(group, j);
          q += f_.forms.precisions(group, j) * z * z;
        }
        simd::store(&form_[r], q);
      }
    }
  }

  const ScoringJob& job_;
  const Functions<T>& f_;
  const Screen* const screen_;
  const SparseWeights* const sparse_;
  const Index block_;
  std::optional<RowBlock<T>> u_;
  Matrix by_row_;  // the products of sparse rows, in place of that
  Buffer<T> results_, form_, products_;
  T* const doubts_;  // zero for each row, until it is to be left over
  Span span_{};
  Index lanes_ = 0;
  Lookahead ahead_;
};

}  // namespace fisherlda
