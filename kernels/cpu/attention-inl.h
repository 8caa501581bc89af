// What the two passes of attention share. They take the heads a vector at a time, and within a span of edges lay
// those heads side by side, so that exp runs on full vectors even for one head.
#if defined(FLASHGAT_CPU_ATTENTION_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FLASHGAT_CPU_ATTENTION_INL_H
#undef FLASHGAT_CPU_ATTENTION_INL_H
#else
#define FLASHGAT_CPU_ATTENTION_INL_H
#endif

#include "kernels/common/operations.h"
#include "kernels/cpu/draws.h"
#include "kernels/cpu/reduce_rows.h"
#include "kernels/cpu/weighted_sum-inl.h"

HWY_BEFORE_NAMESPACE();
namespace flashgat::cpu::HWY_NAMESPACE {

/// What any backward gather is given.
struct BackwardArgs {
  Attention forward;
  AttentionGradients gradients;
};

/// All that the backward gather needs of a target, as four adjacent rows of scores. The maximum and the sum stay
/// apart because their log-sum-exp would lose digits when scores are large.
struct TargetRecord {
  float* score;
  float* maximum;
  float* inverse_sum;
  float* output_dot;  ///< gradient . output; the backward pass fills it in.

  TargetRecord(const AttentionTape& tape, int score_stride, int target)
      : score(row_of(tape.statistics, target, AttentionTape::kStatistics * score_stride)),
        maximum(score + score_stride),
        inverse_sum(maximum + score_stride),
        output_dot(inverse_sum + score_stride) {}
};

/// What an edge costs, in multiply-adds.
HWY_INLINE int edge_work(HeadShape shape) { return 32 + 2 * shape.width(); }

/// A value for each edge of a span and each lane of the vector of heads DH, with room to end on a whole Octet.
template <class DH>
struct alignas(64) SpanValues {
  static constexpr int kSize = kSpan * kLanesOf<DH>;
  float values[kSize] = {};

  HWY_INLINE void set(int edge, hn::Vec<DH> heads) { hn::Store(heads, DH(), row_of(values, edge, kLanesOf<DH>)); }
  HWY_INLINE hn::Vec<Octet> octet(int at) const { return hn::Load(Octet(), values + at); }
};

/// The vector of heads, repeated to fill an Octet.
template <class DH>
HWY_INLINE hn::Vec<Octet> repeat(hn::Vec<DH> heads) {
  if constexpr (kLanesOf<DH> == kLanesOf<Octet>) {
    return heads;
  } else if constexpr (kLanesOf<DH> == 1) {
    return hn::Set(Octet(), hn::GetLane(heads));
  } else {
    return hn::Combine(Octet(), heads, heads);
  }
}

/// Stores the sum of an Octet's vectors of heads.
template <class DH>
HWY_INLINE void store_folded(hn::Vec<Octet> edges, float* heads) {
  if constexpr (kLanesOf<DH> == kLanesOf<Octet>) {
    hn::Store(edges, Octet(), heads);
  } else if constexpr (kLanesOf<DH> == 1) {
    heads[0] = hn::GetLane(hn::SumOfLanes(Octet(), edges));
  } else {
    hn::Store(hn::Add(hn::LowerHalf(DH(), edges), hn::UpperHalf(DH(), edges)), DH(), heads);
  }
}

/// Zeroes the lanes of the Octet at `at` that lie past `count` values.
template <class DH>
HWY_INLINE hn::Vec<Octet> within(int at, int count, hn::Vec<Octet> values) {
  if constexpr (kLanesOf<DH> == kLanesOf<Octet>) {
    return values;
  } else {
    return hn::IfThenElseZero(hn::FirstN(Octet(), count - at), values);
  }
}

/// A select, so that the product is not fused into a subtraction and is rounded alike in both passes.
template <class D>
HWY_INLINE hn::Vec<D> leaky_relu(D d, hn::Vec<D> raw, float slope) {
  return hn::IfThenElse(hn::Gt(raw, hn::Zero(d)), raw, hn::Mul(raw, hn::Set(d, slope)));
}

/// The attention dropout of a block's edges.
class EdgeMasks {
 public:
  /// The keep bits of a span of edges.
  struct Span {
    const std::uint8_t* kept;
    int step;

    /// Factors of 0 or 1 for the vector of heads from `head`.
    template <class DH>
    HWY_INLINE hn::Vec<DH> factors(DH d, int edge, int head) const {
      return hn::Load(d, keep_factors(row_of(kept, edge, step), head));
    }
  };

  EdgeMasks(const Attention& args, const Csr& graph, BlockEnd block, Scratch& scratch)
      : calls_(calls_for(args.shape.heads)),
        draws_(args.dropout, graph.ids, calls_, kSpan, block.entry, scratch),
        all_kept_(scratch.take<std::uint8_t>(calls_)) {
    std::fill_n(all_kept_, calls_, 0xFF);
  }

  HWY_INLINE Span span(int begin, int end) {
    const std::uint8_t* kept = draws_.at(begin, end);
    return kept != nullptr ? Span{kept, calls_} : Span{all_kept_, 0};
  }

 private:
  int calls_;
  DrawWindow draws_;
  std::uint8_t* all_kept_;
};

/// The rows that a span of edges names.
struct GatheredRows {
  Precision precision;
  const void* table;
  int row_stride;
  int head_step;
  const int* rows;
  int count;
  const int* ahead;  ///< Optional: the rows to prefetch meanwhile.

  HWY_INLINE GatheredRows(const Csr& graph, int begin, int end, Precision stored_as, const void* data, int width,
                          int step)
      : precision(stored_as),
        table(data),
        row_stride(width),
        head_step(step),
        rows(graph.columns + begin),
        count(end - begin),
        ahead(columns_ahead(graph, width * bytes_of(stored_as), begin, end)) {}

  /// Sums the vector of heads from `head` under each set of weights.
  template <class G, int kSets>
  HWY_INLINE void sum(HeadShape shape, int head, const SpanValues<typename G::Heads> (&weights)[kSets],
                      float* sums) const {
    constexpr int kHeadLanes = kLanesOf<typename G::Heads>;
    const WeightedSum args{.row_stride = row_stride,
                           .head_step = head_step,
                           .heads = std::min(kHeadLanes, shape.heads - head),
                           .stride = shape.stride(),
                           .weights = weights[0].values,
                           .weight_stride = kHeadLanes,
                           .weight_set_stride = kSpan * kHeadLanes,
                           .sum_set_stride = shape.width(),
                           .rows = rows,
                           .count = count,
                           .prefetch_rows = ahead};
    with_stored(precision, table, [&](const auto* typed) FLASHGAT_INLINE_LAMBDA {
      weighted_sum<G, kSets>(args, row_of(typed, head, head_step), row_of(sums, head, shape.stride()));
    });
  }
};

}  // namespace flashgat::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
