// The gathers of edgewise attention's backward pass: one over each target's edges, which only GATv2 needs, and one over
// each source's.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/edgewise_backward.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/edgewise-inl.h"
#include "kernels/cpu/edgewise.h"

HWY_BEFORE_NAMESPACE();
namespace flashgat::cpu::HWY_NAMESPACE {
namespace {

struct EdgewiseArgs {
  Attention forward;
  AttentionGradients gradients;
  bool owns_target;

  const Csr& graph() const { return owns_target ? forward.incoming : gradients.outgoing; }
};

/// With s the gradient of a score and w LeakyReLU's slope, the state is sums over a node's edges: a row of GATv2's
/// s w; a row of a source's weight * gradient, or of a target's s LeakyReLU(input); and a row of scores of GAT's s w.
template <class G>
class EdgewiseBackward {
  using D = typename G::Channels;

 public:
  using Args = EdgewiseArgs;
  static int state_size(const Args& args) { return 2 * args.forward.shape.width() + args.forward.shape.score_stride(); }

  EdgewiseBackward(const Args& args, BlockEnd block, Scratch& scratch)
      : args_(args.forward),
        gradients_(args.gradients),
        graph_(args.graph()),
        owns_target_(args.owns_target),
        head_step_(args_.epilogue.average_heads ? 0 : args_.shape.stride()),
        edge_masks_(args_, graph_, block, scratch) {
    const std::size_t width = args_.shape.width();
    for (float*& column : columns_) column = scratch.zeros<float>(kBatch * args_.shape.score_stride());
    inputs_ = scratch.take<float>(kBatch * width);
    widened_ = scratch.take<float>((kBatch + 1) * width);
  }

  void gather(int node, int begin, int end, float* state) {
    const HeadShape shape = G::fix(args_.shape);
    std::fill_n(state, 2 * shape.width() + shape.score_stride(), 0.0F);
    const float* own_row = row_at(owns_target_, node, row_of(widened_, kBatch, shape.width()));
    const EdgeMasks::Span masks = edge_masks_.span(begin, end);
    const int* ahead = columns_ahead(graph_, shape.width() * bytes_of(Precision::kFloat32), begin, end);
    for (int first = begin; first < end; first += kBatch) {
      const int count = std::min(kBatch, end - first);
      for (int edge = 0; edge < count; ++edge) {
        if (ahead != nullptr) prefetch(ahead[first - begin + edge], first + edge);
        measure(node, own_row, first + edge, edge);
        for_each_head_vector(shape, [&](auto d, int head) FLASHGAT_INLINE_LAMBDA {
          hn::Store(masks.factors(d, first - begin + edge, head), d, at(kKept, edge) + head);
        });
      }
      differentiate(count);
      accumulate(count, state);
      if (owns_target_ == args_.is_v2() && gradients_.edge_scores != nullptr) store_edge_terms(first, count);
    }
  }

  void merge(float* state, const float* other) const {
    const int rows = 2 * args_.shape.width();
    add_row(D(), state, other, rows);
    add_scores(args_.shape, state + rows, other + rows);
  }

  void finish(int node, const float* state) const {
    const D d;
    const HeadShape shape = G::fix(args_.shape);
    const int width = shape.width();
    const bool is_target = gradients_.targets_are_values && node < args_.incoming.num_rows;
    for (int at = 0; at < width; at += kLanesOf<D>) {
      const auto inputs =
          args_.is_v2() ? hn::Mul(hn::Load(d, args_.vector + at), hn::Load(d, state + at)) : hn::Zero(d);
      const auto rows = hn::Load(d, state + width + at);
      if (owns_target_) {
        hn::Store(inputs, d, row_of(gradients_.target_rows + at, node, width));
        hn::Store(rows, d, row_of(gradients_.vector_terms + at, node, width));
      } else {
        const auto as_target = is_target ? hn::Load(d, row_of(gradients_.target_rows + at, node, width)) : hn::Zero(d);
        hn::Store(hn::Add(hn::Add(rows, inputs), as_target), d, row_of(gradients_.values + at, node, width));
      }
    }
    if (!args_.is_v2())
      copy_scores(shape, row_of(gradients_.source_scores, node, shape.score_stride()), state + 2 * width);
  }

 private:
  /// Edges that are scored, then differentiated side by side, then summed.
  static constexpr int kBatch = 16;
  /// Each is a row of scores for every edge of a batch. A score becomes its gradient, and a mask the kept weight.
  enum Column : std::uint8_t { kScore, kKept, kDot, kMaximum, kInverseSum, kOutputDot, kColumns };

  HWY_INLINE float* at(Column column, int edge) const {
    return row_of(columns_[column], edge, G::fix(args_.shape).score_stride());
  }

  /// A target's gradient, or a source's values.
  HWY_INLINE const float* row_at(bool is_target, int node, float* spare) const {
    return is_target ? widened_row(D(), gradient_precision(args_.precision), gradients_.heads, node,
                                   args_.output_width(), spare)
                     : widened_row(D(), args_.precision, args_.values, node, args_.shape.width(), spare);
  }

  HWY_INLINE void prefetch(int node, int position) const {
    const HeadShape shape = G::fix(args_.shape);
    const int id = id_at(graph_.ids, std::min(position + kPrefetchDistance, graph_.num_entries - 1));
    if (args_.edges.count != 0) hwy::Prefetch(args_.edges.of(id));
    if (gradients_.edge_scores != nullptr) hwy::Prefetch(row_of(gradients_.edge_scores, id, shape.score_stride()));
    if (owns_target_) return prefetch_row(args_.precision, args_.values, node, shape.width());
    prefetch_row(gradient_precision(args_.precision), gradients_.heads, node, args_.output_width());
    prefetch_row(Precision::kFloat32, args_.tape.statistics, node, AttentionTape::kStatistics * shape.score_stride());
    prefetch_row(Precision::kFloat32, args_.is_v2() ? args_.target_rows : args_.target_scores, node,
                 args_.is_v2() ? shape.width() : shape.score_stride());
  }

  HWY_INLINE void measure(int node, const float* own_row, int position, int edge) {
    const HeadShape shape = G::fix(args_.shape);
    const int other = graph_.columns[position];
    const int source = owns_target_ ? other : node;
    const int target = owns_target_ ? node : other;
    const int id = id_at(graph_.ids, position);
    const float* other_row = rows_[edge] = row_at(!owns_target_, other, row_of(widened_, edge, shape.width()));
    const float* values = owns_target_ ? other_row : own_row;
    if (args_.is_v2()) {
      score_by_rows(D(), args_, shape, values, source, target, id, row_of(inputs_, edge, shape.width()),
                    at(kScore, edge));
    } else {
      score_by_sums(args_, shape, source, target, id, at(kScore, edge));
    }
    head_dots(D(), shape, owns_target_ ? own_row : other_row, head_step_, values, at(kDot, edge));
    if (gradients_.weights != nullptr)
      add_scores(shape, at(kDot, edge), row_of(gradients_.weights, id, shape.score_stride()));
    const TargetRecord record(args_.tape, shape.score_stride(), target);
    copy_scores(shape, at(kMaximum, edge), record.maximum);
    copy_scores(shape, at(kInverseSum, edge), record.inverse_sum);
    copy_scores(shape, at(kOutputDot, edge), record.output_dot);
  }

  HWY_INLINE void differentiate(int count) const {
    const Octet d;
    const float slope = args_.is_v2() ? 1 : args_.slope;
    for (int i = 0; i < count * args_.shape.score_stride(); i += kLanesOf<Octet>) {
      const auto load = [&](Column column) FLASHGAT_INLINE_LAMBDA { return hn::Load(d, columns_[column] + i); };
      const auto raw = load(kScore);
      const auto weight =
          hn::Mul(exp_nonpositive(d, hn::Sub(leaky_relu(d, raw, slope), load(kMaximum))), load(kInverseSum));
      const auto kept = hn::Mul(hn::Mul(weight, hn::Set(d, args_.dropout.scale)), load(kKept));
      const auto gradient = hn::MulSub(kept, load(kDot), hn::Mul(weight, load(kOutputDot)));
      hn::Store(kept, d, columns_[kKept] + i);
      hn::Store(hn::IfThenElse(hn::Gt(raw, hn::Zero(d)), gradient, hn::Mul(gradient, hn::Set(d, slope))), d,
                columns_[kScore] + i);
    }
  }

  HWY_INLINE void accumulate(int count, float* state) const {
    const D d;
    const HeadShape shape = G::fix(args_.shape);
    const int width = shape.width();
    const bool is_v2 = args_.is_v2();
    const auto slope = hn::Set(d, args_.slope);
    for_each_vector(d, shape, [&](int head, int offset) FLASHGAT_INLINE_LAMBDA {
      const int gradient_offset = offset - head * (shape.stride() - head_step_);
      auto inputs = hn::Load(d, state + offset);
      auto rows = hn::Load(d, state + width + offset);
      for (int edge = 0; edge < count; ++edge) {
        if (!owns_target_)
          rows = hn::MulAdd(hn::Set(d, at(kKept, edge)[head]), hn::Load(d, rows_[edge] + gradient_offset), rows);
        if (!is_v2) continue;
        const auto input = hn::Load(d, row_of(inputs_ + offset, edge, width));
        const auto gradient = hn::Set(d, at(kScore, edge)[head]);
        const auto sloped = hn::IfThenElse(hn::Gt(input, hn::Zero(d)), gradient, hn::Mul(gradient, slope));
        inputs = hn::Add(inputs, sloped);
        if (owns_target_) rows = hn::MulAdd(sloped, input, rows);
      }
      hn::Store(inputs, d, state + offset);
      hn::Store(rows, d, state + width + offset);
    });
    for (int edge = 0; edge < count && !is_v2; ++edge) add_scores(shape, state + 2 * width, at(kScore, edge));
  }

  /// A vector's signs take one byte.
  void store_edge_terms(int first, int count) const {
    const D d;
    const HeadShape shape = G::fix(args_.shape);
    const int width = shape.width();
    for (int edge = 0; edge < count; ++edge) {
      const int id = id_at(graph_.ids, first + edge);
      copy_scores(shape, row_of(gradients_.edge_scores, id, shape.score_stride()), at(kScore, edge));
      for (int offset = 0; offset < width && owns_target_; offset += kLanesOf<D>) {
        std::uint8_t bits[8];
        hn::StoreMaskBits(d, hn::Gt(hn::Load(d, row_of(inputs_ + offset, edge, width)), hn::Zero(d)), bits);
        row_of(gradients_.edge_signs, id, width / 4)[offset / kLanesOf<D>] = bits[0];
      }
    }
  }

  const Attention& args_;
  const AttentionGradients& gradients_;
  const Csr& graph_;
  bool owns_target_;
  int head_step_;  // Of a gradient; averaged heads all have the same one.
  EdgeMasks edge_masks_;
  float* columns_[kColumns] = {};
  float* inputs_;
  float* widened_;
  const float* rows_[kBatch] = {};  // Of the other ends.
};

}  // namespace

void gather_gradients(CpuBackend& backend, const Attention& forward, const AttentionGradients& gradients) {
  for (const bool owns_target : {true, false}) {
    if (owns_target && !forward.is_v2()) continue;
    const EdgewiseArgs args{forward, gradients, owns_target};
    with_edgewise_geometry(forward.shape, [&]<class G>(G /*geometry*/) HWY_ATTR {
      reduce_rows<EdgewiseBackward<G>>(backend, args.graph(), args, 2 * edge_work(forward.shape));
    });
  }
}

}  // namespace flashgat::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace flashgat::cpu {

HWY_EXPORT(gather_gradients);

void gather_edgewise_gradients(CpuBackend& backend, const Attention& args, const AttentionGradients& gradients) {
  HWY_DYNAMIC_DISPATCH(gather_gradients)(backend, args, gradients);
}

}  // namespace flashgat::cpu
#endif
