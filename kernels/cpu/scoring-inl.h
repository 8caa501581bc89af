#if defined(FLASHGAT_CPU_SCORING_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FLASHGAT_CPU_SCORING_INL_H
#undef FLASHGAT_CPU_SCORING_INL_H
#else
#define FLASHGAT_CPU_SCORING_INL_H
#endif

#include "kernels/common/operations.h"
#include "kernels/cpu/dropout-inl.h"

HWY_BEFORE_NAMESPACE();
namespace flashgat::cpu::HWY_NAMESPACE {

/// Scores the projected rows of one block, which ends before `end_row`.
template <class G>
class RowScorer {
  using D = typename G::Channels;

 public:
  RowScorer(const Scoring& args, int end_row, Scratch& scratch)
      : args_(args), draws_(args.dropout, args.shape.width(), end_row, scratch) {}

  HWY_INLINE void score(int row) {
    const int width = G::fix(args_.shape).width();
    const float* projected = row_of(args_.projected, row, width);
    score_side(args_.source, row, projected);
    score_side(args_.target, row, projected);
    if (args_.values == nullptr) return;
    const std::uint8_t* kept = draws_.at(row);
    with_stored(args_.precision, args_.values, [&](auto* table) FLASHGAT_INLINE_LAMBDA {
      auto* values = row_of(table, row, width);
      if (kept != nullptr) return store_dropped(D(), args_.dropout, kept, projected, width, values);
      for (int at = 0; at < width; at += kLanesOf<D>) store_rounded(D(), hn::Load(D(), projected + at), values + at);
    });
  }

 private:
  HWY_INLINE void score_side(const ScoreSide& side, int row, const float* projected) const {
    if (row >= side.num_nodes) return;
    const HeadShape shape = G::fix(args_.shape);
    float* scores = row_of(side.scores, row, shape.score_stride());
    head_dots(D(), shape, side.vector, shape.stride(), projected, scores);
    if (side.bias != nullptr) add_scores(shape, scores, side.bias);
  }

  const Scoring& args_;
  DrawWindow draws_;
};

}  // namespace flashgat::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
