// Scoring many rows. A block of rows is centred and transposed into strips, so that each lane of a
// vector is one row: scores, argmax and softmax then need no work across lanes.
#include "memory.hpp"
#include "parallel.hpp"
#include "predictor.hpp"
#include "tile.hpp"

namespace fisherlda {

using namespace simd;

template <class T>
class BlockScorer {
  using V = Vec<T>;
  using Affine = Predictor::Affine<T>;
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
      BlockScorer scorer(p, rows, block, kept);
      const Span mine = piece(task, step, rows.count);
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
    if constexpr (kSingle) {
      settle_close_calls(best, second, winner);
    } else if (!finite()) {
      rows_.reject();
    }
    out += span_.begin * size;
    const auto emit = [&, count = span_.size()](auto bytes) {
      for (Index r = 0; r < count; ++r) {
        std::memcpy(out + r * bytes, labels + Label(winner[r]) * bytes, bytes);
      }
    };
    size == 8   ? emit(std::integral_constant<Index, 8>())
    : size == 4 ? emit(std::integral_constant<Index, 4>())
                : emit(size);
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
  BlockScorer(const Predictor& p, const Rows& rows, Index block, Index kept)
      : p_(p),
        rows_(rows),
        place_(rows.in_place()),
        d_(p.width_),
        depth_(round_up(d_, kW)),
        block_(block),
        strips_(block * depth_),
        scores_(Buffer<T>::Zero(block * (kept + 3))),
        errors_(kSingle ? block : 0) {}

  T* row(Index k) { return scores_.data() + k * block_; }
  T* lane(Index r) { return strips_.data() + r / kS * kS * depth_ + r % kS; }
  bool finite() const { return sum(poison_) == 0; }

  const T* centre() const {
    if constexpr (kSingle) {
      return p_.single_centre_.data();
    } else {
      return p_.centre_.data();
    }
  }

  // Lanes past the last row repeat it, or are at the centre.
  void load_block(Span span) {
    span_ = span;
    lanes_ = round_up(span.size(), kW);
    poison_ = broadcast(T(0));
    ahead_ = {};
    const auto in_place = [&](const auto* x) {
      x += span.begin * place_.row_step;
      if (!place_.by_row()) return load_columns(x, place_.column_step);
      load_rows(x, place_.row_step);
      if (place_.row_step < d_ || place_.row_step > 2 * d_) return;
      const Index tiles = ceil_div(p_.scores_.weights.rows(), kTileRows) * ceil_div(lanes_, kS);
      ahead_ = Lookahead::over(x + (span.size() - 1) * place_.row_step,
                               (block_ + 1) * place_.row_step * Index(sizeof *x), tiles * d_);
    };
    if constexpr (kSingle) {
      in_place(static_cast<const float*>(place_.data));
      bound_errors();
    } else if (place_.by_row() || place_.by_column()) {
      place_.visit(in_place);
    } else {
      staging_.resize(block_ * depth_);
      rows_.read(span, {0, d_}, staging_.data(), depth_);
      load_rows(static_cast<const double*>(staging_.data()), depth_);
    }
  }

  template <class In>
  void load_rows(const In* x, Index x_row) {
    const Index d = d_;
    const T* const c = centre();
    for (Index r = 0; r < lanes_; r += kW) {
      T* const to = lane(r);
      const Index last = span_.size() - 1 - r;
      const auto move = [&](Index j, const auto& fetch) {
        Square<T> square;
        const V middle = load(c + j);
        const In* from = x + r * x_row + j;
        FISHERLDA_UNROLL
        for (Index i = 0; i < kW; ++i) {
          square.packet[i] = fetch(from) - middle;
          from += i < last ? x_row : 0;
        }
        transpose(square);
        FISHERLDA_UNROLL
        for (Index i = 0; i < kW; ++i) store(to + (j + i) * kS, square.packet[i]);
      };
      Index j = 0;
      for (; j + kW <= d; j += kW) move(j, [](const In* at) { return load_as<T>(at); });
      if (j < d) move(j, [&](const In* at) { return load_first<T>(at, d - j); });
    }
  }

  template <class In>
  void load_columns(const In* x, Index x_column) {
    const Index count = span_.size();
    for (Index j = 0; j < d_; ++j, x += x_column) {
      const V middle = broadcast(centre()[j]);
      const Index ahead = j + 4 < d_ ? 4 * x_column : block_ - (j - (j + 4) % d_) * x_column;
      for (Index r = 0; r < lanes_; r += kW) {
        prefetch(x + r, ahead * Index(sizeof(In)));
        V value = middle;
        if (r + kW <= count) {
          value = load_as<T>(x + r);
        } else {
          for (Index i = 0; r + i < count; ++i) value[i] = x[r + i];
        }
        store(lane(r) + j * kS, value - middle);
      }
    }
  }

  void bound_errors() {
    for (Index r = 0; r < lanes_; r += kW) {
      V error[4] = {broadcast(p_.error_floor_)};
      const T* const u = lane(r);
      for (Index j = 0; j < d_; j += 4) {
        FISHERLDA_UNROLL
        for (Index i = 0; i < 4; ++i) {
          if (j + i < d_) error[i] += p_.error_weights_[j + i] * simd::abs(load(u + (j + i) * kS));
        }
      }
      store(errors_.data() + r, error[0] + error[1] + error[2] + error[3]);
    }
  }

  // Values that are not finite, or that overflow float32, end up here too.
  void settle_close_calls(const T* best, const T* second, T* winner) {
    const bool trusted = finite();
    for (Index r = 0; r < span_.size(); ++r) {
      if (trusted && best[r] - second[r] > errors_[r]) continue;
      if (staging_.size() == 0) staging_.setZero(p_.scratch_size());
      rows_.read({span_.begin + r, span_.begin + r + 1}, {0, d_}, staging_.data(), 0);
      const Index k = p_.classify_one(staging_.data());
      if (k < 0) rows_.reject();
      winner[r] = T(k);
    }
  }

  // The products of up to kTileRows rows of weights with every row of the block.
  void multiply(const Affine& f, Span outputs, Index depth, T* out) {
    for (Index r = 0; r < lanes_; r += kS) {
      set_tile<T>({outputs.size(), std::min(kTileVectors, (lanes_ - r) / kW), depth,
                   f.weights.row(outputs.begin).data(), f.weights.cols(), 1, lane(r)},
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

  void affine(const Affine& f, Span outputs, T* out) {
    for (Index k = outputs.begin; k < outputs.end; ++k, out += block_) {
      if ((k - outputs.begin) % kTileRows == 0) {
        multiply(f, {k, std::min(k + kTileRows, outputs.end)}, d_, out);
      }
      finish(out, f.constants[k]);
    }
  }

  void score(Span classes, T* out, [[maybe_unused]] bool with_bias) {
    if constexpr (kSingle) {
      affine(p_.single_scores_, classes, out);
    } else if (!p_.quadratic()) {
      affine(p_.scores_, classes, out);
    } else {
      for (Index k = classes.begin; k < classes.end; ++k, out += block_) {
        quadratic(k, out);
        finish(out, with_bias ? p_.bias_[k] : 0);
      }
    }
  }

  // Minus half the squared Mahalanobis distance to class k.
  void quadratic(Index k, double* out) {
    const bool low_rank = p_.precisions_.size() > 0;
    const Index end = (k + 1) * p_.factor_rows_;
    if (end * d_ > 1 << 22) checkpoint();
    products_.resize(kTileRows * block_);
    std::fill_n(out, lanes_, 0.0);
    for (Index first = k * p_.factor_rows_; first < end; first += kTileRows) {
      const Index count = std::min(kTileRows, end - first);
      const Index* const depths = &p_.depths_[first];
      multiply(p_.scores_, {first, first + count}, *std::max_element(depths, depths + count),
               products_.data());
      for (Index r = 0; r < lanes_; r += kW) {
        V q = broadcast(0.0);
        for (Index i = 0; i < count; ++i) {
          const V z = load(&products_[i * block_ + r]) + p_.scores_.constants[first + i];
          q += z * z;
        }
        store(out + r, load(out + r) + (low_rank ? 0.5 : -0.5) * q);
      }
    }
    for (Index r = 0; low_rank && r < lanes_; r += kW) {
      V q = broadcast(0.0);
      const T* const u = lane(r);
      for (Index j = 0; j < d_; ++j) {
        const V z = load(u + j * kS) - p_.means_(k, j);
        q += p_.precisions_(k, j) * z * z;
      }
      store(out + r, load(out + r) - 0.5 * q);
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
  const InPlace place_;
  const Index d_, depth_, block_;
  Buffer<T> strips_, scores_, errors_;
  Buffer<double> staging_, products_;
  Span span_{};
  Index lanes_ = 0;
  Lookahead ahead_;
  V poison_{};  // zero until a result is not finite
};

void Predictor::classify(const Rows& rows, const char* labels, Index size, char* out) const {
  const auto use = [&](auto& scorer) { scorer.classify(labels, size, out); };
  const InPlace place = rows.in_place();
  if (place.single && (place.by_row() || place.by_column()) && single_centre_.size() > 0) {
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
