// Scoring many rows, block by block. Each lane of a vector is one row, so scores, argmax and
// softmax need no work across lanes.
#include "core/machine/parallel.hpp"
#include "core/predict/predictor.hpp"
#include "core/rows/row_block.hpp"

namespace fisherlda {

using namespace simd;

template <class T>
class BlockScorer {
  using V = Vec<T>;
  static constexpr Index kW = kLanes<T>, kS = kStrip<T>;
  static constexpr bool kSingle = std::is_same_v<T, float>;

 public:
  // Calls use(scorer) for each block of rows, on threads. `kept` rows of scores are held at once.
  template <class Use>
  static void for_blocks(const Predictor& p, const Rows& source, Index kept, const Use& use) {
    require(source.width == p.inputs(), "The rows do not match the model.");
    const auto mapped = p.map_ ? std::make_unique<MappedRows>(source, *p.map_) : nullptr;
    const Rows& rows = mapped ? *mapped : source;
    const Index weights = p.scores_.weights.size(), strip = p.width_ * kS * Index(sizeof(T));
    // Large weights come from far away, so they are used on as many rows as the second-level
    // cache holds. Otherwise the rows stay in the first.
    const Index budget = weights > 1 << 14 || !rows.in_place().by_row() ? 384 << 10 : 16 << 10;
    const Index block =
        kS * std::clamp<Index>(std::min(budget / strip, ceil_div(rows.count, kS)), 1, 8);
    const Index cost = block * (weights + 16 * (p.width_ + p.classes()));
    const Index step = block * std::max(ceil_div(1 << 21, cost), rows.count / (256 * block));
    parallel_for(ceil_div(rows.count, step), [&](Index task) {
      const Span mine = piece(task, step, rows.count);
      BlockScorer scorer(p, rows, block, kept, mine.end);
      for (Index i = mine.begin, work = 0; i < mine.end; i += block) {
        if ((work += cost) > 1 << 24) work = 0, checkpoint();
        scorer.load_block({i, std::min(i + block, mine.end)});
        use(scorer);
      }
    });
  }

  void classify(const char* labels, Index size, char* out) {
    T *const best = row(kTileRows), *const second = row(kTileRows + 1);
    T* const winner = row(kTileRows + 2);
    std::fill_n(best, 2 * block_, -std::numeric_limits<T>::infinity());
    std::fill_n(winner, block_, T(0));
    for (Index first = 0; first < p_.classes(); first += kTileRows) {
      const Span classes{first, std::min(first + kTileRows, p_.classes())};
      score(classes, row(0), true);
      for (Index r = 0; r < lanes_; r += kW) {
        V top = load(best + r), next = load(second + r), who = load(winner + r);
        for (Index k = first; k < classes.end; ++k) {
          const V s = load(row(k - first) + r);
          if (kSingle) next = max(next, min(s, top));
          who = s > top ? broadcast(T(k)) : who;
          top = max(s, top);
        }
        store(best + r, top), store(second + r, next), store(winner + r, who);
      }
    }
    const auto emit = [=, count = span_.size(), to = out + span_.begin * size](auto bytes) {
      for (Index r = 0; r < count; ++r) {
        std::memcpy(to + r * bytes, labels + Label(winner[r]) * bytes, bytes);
      }
    };
    size == 8   ? emit(std::integral_constant<Index, 8>())
    : size == 4 ? emit(std::integral_constant<Index, 4>())
                : emit(size);
    if constexpr (kSingle) {
      note_close_calls(best, second);
      if (close_calls_.size() >= (span_.end == end_ ? 1 : 1024))
        settle_close_calls(labels, size, out);
    } else if (!finite()) {
      rows_.reject();
    }
  }

  template <class Out>
  void evaluate(Output output, Out* out) {
    const Index classes = p_.classes(), columns = p_.columns(output);
    if (output == Output::projection) {
      affine(p_.projection_, {0, columns}, row(0));
    } else {
      score({0, classes}, row(0), output != Output::distances);
    }
    if (output == Output::probabilities || output == Output::log_probabilities) {
      softmax(output == Output::log_probabilities, std::numeric_limits<Out>::epsilon() / 2);
    } else if (output == Output::distances) {
      scores_ = (-2 * scores_).max(0.0);
    } else if (output == Output::decisions && classes == 2) {
      for (Index r = 0; r < lanes_; ++r) row(0)[r] = row(1)[r] - row(0)[r];
    } else if (output == Output::decisions && p_.common_.constants.size() > 0) {
      affine(p_.common_, {0, 1}, row(classes));
      for (Index k = 0; k < classes; ++k) {
        for (Index r = 0; r < lanes_; ++r) row(k)[r] += row(classes)[r];
      }
    }
    if (!finite()) rows_.reject();
    out += span_.begin * columns;
    for (Index r = 0; r < span_.size(); ++r) {
      for (Index k = 0; k < columns; ++k) *out++ = static_cast<Out>(row(k)[r]);
    }
  }

 private:
  BlockScorer(const Predictor& p, const Rows& rows, Index block, Index kept, Index end)
      : p_(p),
        rows_(rows),
        d_(p.width_),
        block_(block),
        end_(end),
        u_(rows, centre(), block),
        scores_(Buffer<T>::Zero(block * (kept + 3))) {}

  T* row(Index k) { return scores_.data() + k * block_; }
  bool finite() const { return sum(poison_) == 0; }

  const T* centre() const {
    if constexpr (kSingle) {
      return p_.screen_->centre.data();
    } else {
      return p_.centre_.data();
    }
  }

  const Affine<T>& functions() const {
    if constexpr (kSingle) {
      return p_.screen_->scores;
    } else {
      return p_.scores_;
    }
  }

  void load_block(Span span) {
    span_ = span;
    lanes_ = round_up(span.size(), kW);
    poison_ = broadcast(T(0));

    const Index tiles = ceil_div(functions().weights.rows(), kTileRows) * ceil_div(lanes_, kS);
    ahead_ = u_.load(span, p_.quadratic() ? ceil_div(tiles * d_, 2) : tiles * d_);
  }

  // Values that are not finite, or that overflow float32, count as close calls too.
  void note_close_calls(const T* best, const T* second) {
    const bool trusted = finite();
    for (Index r = 0; r < lanes_; r += kW) {
      const V next = load(second + r);
      const auto clear = load(best + r) - next > p_.screen_->margin_error(u_.lane(r), next);
      if (trusted && sum(clear ? broadcast(T(0)) : broadcast(T(1))) == 0) continue;
      for (Index i = 0; i < kW && r + i < span_.size(); ++i) {
        if (!trusted || !clear[i]) close_calls_.push_back(span_.begin + r + i);
      }
    }
  }

  void settle_close_calls(const char* labels, Index size, char* out) {
    const SelectedRows rows(rows_, close_calls_.data(), Index(close_calls_.size()));
    std::vector<char> found(rows.count * size);
    BlockScorer<double>::for_blocks(p_, rows, kTileRows, [&](BlockScorer<double>& scorer) {
      scorer.classify(labels, size, found.data());
    });
    for (Index i = 0; i < rows.count; ++i) {
      std::copy_n(found.data() + i * size, size, out + close_calls_[i] * size);
    }
    close_calls_.clear();
  }

  // The products of up to kTileRows rows of weights with every row of the block.
  void multiply(const Affine<T>& f, Span outputs, Index depth, T* out) {
    for (Index r = 0; r < lanes_; r += kS) {
      set_tile<T>({outputs.size(), std::min(kTileVectors, (lanes_ - r) / kW), depth,
                   f.weights.row(outputs.begin).data(), f.weights.cols(), 1, u_.lane(r)},
                  out + r, block_, ahead_);
    }
  }

  // Adds a constant to a row of results, noting any that was not finite.
  void finish(T* out, T constant) {
    V poison = broadcast(T(0));
    for (Index r = 0; r < lanes_; r += kW) {
      const V value = load(out + r);
      poison += value * 0;
      store(out + r, value + constant);
    }
    poison_ += poison;
  }

  void affine(const Affine<T>& f, Span outputs, T* out) {
    for (Index k = outputs.begin; k < outputs.end; ++k, out += block_) {
      if ((k - outputs.begin) % kTileRows == 0) {
        multiply(f, {k, std::min(k + kTileRows, outputs.end)}, d_, out);
      }
      finish(out, f.constants[k]);
    }
  }

  void score(Span classes, T* out, bool with_bias) {
    if (!p_.quadratic()) return affine(functions(), classes, out);
    for (Index k = classes.begin; k < classes.end; ++k, out += block_) {
      quadratic(k, out);
      finish(out, with_bias ? T(p_.bias_[k]) : 0);
    }
  }

  // Minus half the squared Mahalanobis distance to class k.
  void quadratic(Index k, T* out) {
    const bool low_rank = p_.precisions_.size() > 0;
    const Index end = (k + 1) * p_.factor_rows_;
    if (end * d_ > 1 << 22) checkpoint();
    products_.resize(kTileRows * block_);
    std::fill_n(out, lanes_, T(0));
    for (Index first = k * p_.factor_rows_; first < end; first += kTileRows) {
      const Index count = std::min(kTileRows, end - first);
      const Index* const depths = &p_.depths_[first];
      multiply(functions(), {first, first + count}, *std::max_element(depths, depths + count),
               products_.data());
      for (Index r = 0; r < lanes_; r += kW) {
        V q = broadcast(T(0));
        for (Index i = 0; i < count; ++i) {
          const V z = load(&products_[i * block_ + r]) + functions().constants[first + i];
          q += z * z;
        }
        store(out + r, load(out + r) + T(low_rank ? 0.5 : -0.5) * q);
      }
    }
    for (Index r = 0; low_rank && r < lanes_; r += kW) {
      V q = broadcast(T(0));
      const T* const u = u_.lane(r);
      for (Index j = 0; j < d_; ++j) {
        const V z = load(u + j * kS) - T(p_.means_(k, j));
        q += T(p_.precisions_(k, j)) * z * z;
      }
      store(out + r, load(out + r) - q / 2);
    }
  }

  // A probability within `resolution` of one is written as one, so its logarithm is zero.
  void softmax(bool logarithm, double resolution) {
    const Index classes = p_.classes();
    for (Index r = 0; r < lanes_; r += kW) {
      V top = load(row(0) + r), total = broadcast(0.0);
      for (Index k = 1; k < classes; ++k) top = max(top, load(row(k) + r));
      for (Index k = 0; k < classes; ++k) {
        const V gap = load(row(k) + r) - top, odds = simd::exp(gap);
        total += odds;
        store(row(k) + r, logarithm ? gap : odds);
      }
      if (logarithm) total = total - 1 < resolution ? broadcast(1.0) : total;
      const V norm = logarithm ? simd::log(total) : 1 / total;
      for (Index k = 0; k < classes; ++k) {
        store(row(k) + r, logarithm ? load(row(k) + r) - norm : load(row(k) + r) * norm);
      }
    }
  }

  const Predictor& p_;
  const Rows& rows_;
  const Index d_, block_, end_;
  RowBlock<T> u_;
  Buffer<T> scores_, products_;
  Indices close_calls_;
  Span span_{};
  Index lanes_ = 0;
  Lookahead ahead_;
  V poison_{};  // zero until a result is not finite
};

void Predictor::classify(const Rows& rows, const char* labels, Index size, char* out) const {
  const auto use = [&](auto& scorer) { scorer.classify(labels, size, out); };
  if (screen_ && rows.count > kLanes<double>) {
    BlockScorer<float>::for_blocks(*this, rows, kTileRows, use);
  } else {
    BlockScorer<double>::for_blocks(*this, rows, kTileRows, use);
  }
}

template <class Out>
void Predictor::evaluate(const Rows& rows, Output output, Out* out) const {
  require(output != Output::distances || quadratic(), "Only quadratic models give distances.");
  BlockScorer<double>::for_blocks(*this, rows, std::max(classes(), columns(output)),
                                  [&](auto& scorer) { scorer.evaluate(output, out); });
}

template void Predictor::evaluate(const Rows&, Output, float*) const;
template void Predictor::evaluate(const Rows&, Output, double*) const;

}  // namespace fisherlda
