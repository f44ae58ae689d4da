// Evaluates functions on many rows, block by block. Each lane of a vector is one row, so scores,
// argmax and softmax need no work across lanes.
#pragma once

#include "core/machine/parallel.hpp"
#include "core/predict/screen.hpp"
#include "core/predict/sparse_block.hpp"
#include "core/rows/row_block.hpp"

namespace fisherlda {

struct ScoringJob {
  const Functions<double>& functions;
  const Screen* screen;  // if not null, rows are tried in float32 first
  const Rows& rows;
  Index kept;                   // rows of results that a block holds at once
  const SparseWeights* sparse;  // the functions' weights by column, for sparse rows
  const Index* places;          // where each row's results go; null for its own number
};

template <class T>
class BlockScorer {
 public:
  using Scalar = T;
  using V = simd::Vec<T>;
  static constexpr Index kW = simd::kLanes<T>, kS = kStrip<T>;
  static constexpr bool kSingle = std::is_same_v<T, float>;

  // Calls use(scorer) for each block of rows, on threads. Rows that float32 was unsure of
  // are then given to `use` again, in float64.
  template <class Use>
  static void for_blocks(const ScoringJob& job, const Use& use) {
    const Rows& rows = job.rows;
    const Index weights = job.functions.multiplications(),
                strip = rows.width * kS * Index(sizeof(T));
    // Large weights come from far away, so they are used on as many rows as the second-level
    // cache holds. Otherwise the rows stay in the first.
    const Index budget = weights > 1 << 14 || !rows.in_place().by_row() ? 384 << 10 : 16 << 10;
    const Index block =
        kS * std::clamp<Index>(std::min(budget / strip, ceil_div(rows.count, kS)), 1, 8);
    const Index cost = block * (job.sparse ? 256 * job.functions.count
                                           : weights + 16 * (rows.width + job.functions.count));
    const Index step = block * std::max(ceil_div(1 << 21, cost),
                                        rows.count / ((weights > 1 << 14 ? 32 : 256) * block));
    parallel_for(ceil_div(rows.count, step), [&](Index task) {
      const Span mine = piece(task, step, rows.count);
      BlockScorer scorer(job, block);
      for (Index i = mine.begin, work = 0; i < mine.end; i += block) {
        if ((work += cost) > 1 << 24) {
          work = 0;
          checkpoint();
        }
        scorer.load_block({i, std::min(i + block, mine.end)});
        use(scorer);
        if constexpr (kSingle) {
          if (scorer.unsure_.size() >= (i + block >= mine.end ? 1 : 1024)) scorer.recheck(use);
        } else if (!scorer.finite()) {
          rows.reject();
        }
      }
    });
  }

  const Functions<T>& functions() const { return f_; }
  const Screen& screen() const { return *job_.screen; }
  const Rows& rows() const { return job_.rows; }
  Span span() const { return span_; }
  Index lanes() const { return lanes_; }
  Index place(Index r) const {
    return job_.places ? job_.places[span_.begin + r] : span_.begin + r;
  }
  const T* centred(Index r) { return u_->lane(r); }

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

  // Sends the rows from lane r to float64 unless `value` is above `limit`. Values that are not
  // finite, or that overflow float32, go too.
  void recheck_unless_above(Index r, V value, V limit) {
    const auto clear = value > limit;
    const bool trusted = finite();
    if (trusted && simd::sum(clear ? simd::broadcast(T(0)) : simd::broadcast(T(1))) == 0) return;
    for (Index i = 0; i < kW && r + i < span_.size(); ++i) {
      if (!trusted || !clear[i]) unsure_.push_back(span_.begin + r + i);
    }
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
  BlockScorer(const ScoringJob& job, Index block)
      : job_(job),
        f_(functions_of(job)),
        block_(block),
        results_(Buffer<T>::Zero(block * (job.kept + 3))) {
    if (job.sparse) {
      sparse_.emplace(job.rows, *job.sparse);
    } else {
      u_.emplace(job.rows, f_.centre.data(), block);
    }
    if (f_.forms.group > 0) form_.resize(block), products_.resize(kTileRows * block);
  }

  static const Functions<T>& functions_of(const ScoringJob& job) {
    if constexpr (kSingle) {
      return job.screen->functions;
    } else {
      return job.functions;
    }
  }

  bool finite() const { return simd::sum(nonfinite_) == 0; }

  void load_block(Span span) {
    span_ = span;
    lanes_ = round_up(span.size(), kW);
    nonfinite_ = simd::broadcast(T(0));
    if (sparse_) return sparse_->load(span);
    const Index tiles = ceil_div(f_.linear.weights.rows(), kTileRows) +
                        ceil_div(f_.forms.factors.size(), 2 * kTileRows);
    ahead_ = u_->load(span, tiles * ceil_div(lanes_, kS) * f_.width);
  }

  template <class Use>
  void recheck(const Use& use) {
    const SelectedRows rows(job_.rows, unsure_.data(), Index(unsure_.size()));
    BlockScorer<double>::for_blocks(
        {job_.functions, nullptr, rows, job_.kept, nullptr, unsure_.data()}, use);
    unsure_.clear();
  }

  // The products of up to kTileRows rows of weights with every row of the block.
  void multiply(const Affine<T>& f, Span outputs, Index depth, T* out) {
    if constexpr (!kSingle) {
      if (sparse_) return sparse_->multiply(f, outputs, out, block_, lanes_);
    }
    for (Index r = 0; r < lanes_; r += kS) {
      set_tile<T>({outputs.size(), std::min(kTileVectors, (lanes_ - r) / kW), depth,
                   f.weights.row(outputs.begin).data(), f.weights.cols(), 1, u_->lane(r)},
                  out + r, block_, ahead_);
    }
  }

  void affine(const Affine<T>& f, Span outputs, T* out) {
    for (Index k = outputs.begin; k < outputs.end; ++k, out += block_) {
      if ((k - outputs.begin) % kTileRows == 0)
        multiply(f, {k, std::min(k + kTileRows, outputs.end)}, f_.width, out);
      V nonfinite = simd::broadcast(T(0));
      const T constant = f.constants[k];
      for (Index r = 0; r < lanes_; r += kW) {
        const V value = simd::load(out + r);
        nonfinite += value * 0;
        simd::store(out + r, value + constant);
      }
      nonfinite_ += nonfinite;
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
    for (Index r = 0; r < lanes_; r += kW) nonfinite_ += load(&form_[r]) * 0;
  }

  void diagonal_form(Index group) {
    if constexpr (!kSingle) {
      if (sparse_) return sparse_->diagonal_form(group, form_.data());
      for (Index r = 0; r < lanes_; r += kW) {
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
  const Index block_;
  std::optional<RowBlock<T>> u_;
  std::optional<SparseBlock> sparse_;
  Buffer<T> results_, form_, products_;
  Indices unsure_;
  Span span_{};
  Index lanes_ = 0;
  Lookahead ahead_;
  V nonfinite_{};  // zero until a result is not finite
};

}  // namespace fisherlda
