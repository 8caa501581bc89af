#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/scoring.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/scoring-inl.h"

HWY_BEFORE_NAMESPACE();
namespace flashgat::cpu::HWY_NAMESPACE {
namespace {

/// Where one side's parameter gradients lie among the sums over rows.
template <class Float>
struct SideSums {
  Float* vector;
  Float* bias;

  static int size(HeadShape shape) { return round_up(shape.width() + shape.score_stride(), 8); }
  SideSums(Float* sums, HeadShape shape, int side)
      : vector(row_of(sums, side, size(shape))), bias(vector + shape.width()) {}
};

/// Takes one row's score gradients back to the row and to the side's parameters.
template <class D>
HWY_INLINE void add_side(D d, HeadShape shape, const float* vector, const float* scores, const float* projected,
                         float* row, SideSums<float> sums) {
  for_each_vector(d, shape, [&](int head, int at) FLASHGAT_INLINE_LAMBDA {
    const auto score = hn::Set(d, scores[head]);
    hn::Store(hn::MulAdd(score, hn::Load(d, projected + at), hn::Load(d, sums.vector + at)), d, sums.vector + at);
    hn::Store(hn::MulAdd(score, hn::Load(d, vector + at), hn::Load(d, row + at)), d, row + at);
  });
  add_scores(shape, sums.bias, scores);
}

template <class G>
void score_block_backward(const Scoring& args, const ScoringGradients& gradients, int begin, int end, float* sums) {
  const typename G::Channels d;
  const HeadShape shape = G::fix(args.shape);
  const int width = shape.width();
  Scratch scratch;
  DrawWindow draws(args.dropout, width, end, scratch);
  for (int node = begin; node < end; ++node) {
    const float* projected = row_of(args.projected, node, width);
    float* row = row_of(gradients.rows, node, width);
    if (const std::uint8_t* kept = draws.at(node)) store_dropped(d, args.dropout, kept, row, width, row);
    add_side(d, shape, args.source.vector, row_of(gradients.source.scores, node, shape.score_stride()), projected, row,
             {sums, shape, 0});
    if (node >= args.target.num_nodes) continue;
    add_side(d, shape, args.target.vector, row_of(gradients.target.scores, node, shape.score_stride()), projected, row,
             {sums, shape, 1});
  }
}

void write_side(HeadShape shape, SideSums<const float> sums, const ScoreSideGradients& gradients) {
  std::copy_n(sums.vector, shape.width(), gradients.vector);
  if (gradients.bias != nullptr) std::copy_n(sums.bias, shape.heads, gradients.bias);
}

std::int64_t row_work(HeadShape shape) { return 64 + std::int64_t{8} * shape.width(); }

}  // namespace

void score_rows(CpuBackend& backend, const Scoring& args) {
  for_blocks(backend, args.source.num_nodes, row_work(args.shape), [&](int begin, int end) HWY_ATTR {
    with_row_geometry(args.shape, [&]<class G>(G /*geometry*/) HWY_ATTR {
      Scratch scratch;
      RowScorer<G> scorer(args, end, scratch);
      for (int row = begin; row < end; ++row) scorer.score(row);
    });
  });
}

void score_rows_backward(CpuBackend& backend, const Scoring& args, const ScoringGradients& gradients) {
  const HeadShape shape = args.shape;
  const auto block = [&](int begin, int end, float* sums) HWY_ATTR {
    with_row_geometry(
        shape, [&]<class G>(G /*geometry*/) HWY_ATTR { score_block_backward<G>(args, gradients, begin, end, sums); });
  };
  const float* sums =
      sum_rows(backend, args.source.num_nodes, row_work(shape), 2 * SideSums<float>::size(shape), block);
  write_side(shape, {sums, shape, 0}, gradients.source);
  if (args.target.vector != nullptr) write_side(shape, {sums, shape, 1}, gradients.target);
}

}  // namespace flashgat::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace flashgat::cpu {

HWY_EXPORT(score_rows);
HWY_EXPORT(score_rows_backward);

void CpuBackend::score(const Scoring& scoring) { HWY_DYNAMIC_DISPATCH(score_rows)(*this, scoring); }

void CpuBackend::score_backward(const Scoring& scoring, const ScoringGradients& gradients) {
  HWY_DYNAMIC_DISPATCH(score_rows_backward)(*this, scoring, gradients);
}

}  // namespace flashgat::cpu
#endif
