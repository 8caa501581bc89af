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
template <class DH>
class EdgeMasks {
 public:
  EdgeMasks(const Attention& args, const Csr& graph, BlockEnd block, Scratch& scratch)
      : calls_(calls_for(args.shape.heads)), draws_(args.dropout, graph.ids, calls_, kSpan, block.entry, scratch) {
    std::fill_n(factors_.values, SpanValues<DH>::kSize, 1.0F);
  }

  /// Factors of 0 or 1 for edges [begin, end) and the vector of heads from `head`.
  HWY_INLINE const SpanValues<DH>& factors(int begin, int end, int head) {
    if (const std::uint8_t* kept = draws_.at(begin, end)) {
      for (int edge = 0; edge < end - begin; ++edge) {
        factors_.set(edge, hn::Load(DH(), keep_factors(row_of(kept, edge, calls_), head)));
      }
    }
    return factors_;
  }

 private:
  int calls_;
  DrawWindow draws_;
  SpanValues<DH> factors_;
};

/// Sums the heads from `head` of the rows that edges [begin, end) name, under each set of weights.
template <int kSets, class DH>
HWY_INLINE void sum_heads(WeightedSum& sum, const Csr& graph, int begin, int end, HeadShape shape, int head,
                          Precision precision, const void* table, const SpanValues<DH> (&weights)[kSets], float* sums) {
  sum.heads = std::min(kLanesOf<DH>, shape.heads - head);
  sum.stride = shape.stride();
  sum.weights = weights[0].values;
  sum.weight_stride = kLanesOf<DH>;
  sum.weight_set_stride = SpanValues<DH>::kSize;
  sum.sum_set_stride = shape.width();
  sum.rows = graph.columns + begin;
  sum.count = end - begin;
  with_stored(precision, table, [&](const auto* rows) HWY_ATTR {
    weighted_sum<kSets>(sum, row_of(rows, head, sum.head_step), row_of(sums, head, shape.stride()));
  });
}

}  // namespace flashgat::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
