// The parts of the forward pass that only GATv2, edge features and attention weights need.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/edgewise_forward.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/edgewise-inl.h"
#include "kernels/cpu/edgewise.h"

HWY_BEFORE_NAMESPACE();
namespace flashgat::cpu::HWY_NAMESPACE {
namespace {

template <class G>
void score_span_by_rows(const Attention& args, int target, int begin, int end, float* scores, float* spare) {
  const typename G::Channels d;
  const HeadShape shape = G::fix(args.shape);
  const Csr& graph = args.incoming;
  const int width = shape.width();
  const int* ahead = columns_ahead(graph, width * bytes_of(args.precision), begin, end);
  for (int at = begin; at < end; ++at, scores += shape.score_stride()) {
    if (ahead != nullptr) prefetch_row(args.precision, args.values, ahead[at - begin], width);
    const int source = graph.columns[at];
    const float* values = widened_row(d, args.precision, args.values, source, width, spare);
    score_by_rows(d, args, shape, values, source, target, id_at(graph.ids, at), spare + width, scores);
  }
}

}  // namespace

void score_span(const Attention& args, int target, int begin, int end, float* scores, float* spare) {
  const HeadShape shape = args.shape;
  const Csr& graph = args.incoming;
  const int stride = shape.score_stride();
  const int* ahead = graph.ids != nullptr ? graph.ids + std::min(kPrefetchDistance, graph.num_entries - end) : nullptr;
  for (int at = begin; at < end && ahead != nullptr; ++at) {
    if (ahead[at] < args.edges.num_given && args.edges.count != 0) hwy::Prefetch(args.edges.of(ahead[at]));
    if (args.weights != nullptr) hwy::Prefetch(row_of(args.weights, ahead[at], stride));
  }
  if (args.is_v2()) {
    with_edgewise_geometry(shape, [&]<class G>(G /*geometry*/)
                                      HWY_ATTR { score_span_by_rows<G>(args, target, begin, end, scores, spare); });
  } else {
    for (int at = begin; at < end; ++at) {
      float* row = row_of(scores, at - begin, stride);
      score_by_sums(args, shape, graph.columns[at], target, id_at(graph.ids, at), row);
      for_each_head_vector(shape, [&](auto d, int head) FLASHGAT_INLINE_LAMBDA {
        hn::Store(leaky_relu(d, hn::Load(d, row + head), args.slope), d, row + head);
      });
    }
  }
  for (int at = begin; at < end && args.weights != nullptr; ++at)
    copy_scores(shape, row_of(args.weights, id_at(graph.ids, at), stride), row_of(scores, at - begin, stride));
}

void weigh_scores(CpuBackend& backend, const Attention& args) {
  const HeadShape shape = args.shape;
  const Csr& graph = args.incoming;
  const int stride = shape.score_stride();
  for_task_blocks(backend, graph, 32 * stride, [&](std::span<const Task> tasks) HWY_ATTR {
    Scratch scratch;
    EdgeMasks edge_masks(args, graph, BlockEnd(tasks), scratch);
    for (const Task& task : tasks) {
      const TargetRecord record(args.tape, stride, task.row);
      for (int at = task.begin; at < task.end; ++at) {
        hwy::Prefetch(
            row_of(args.weights, id_at(graph.ids, std::min(at + kPrefetchDistance, graph.num_entries - 1)), stride));
        const EdgeMasks::Span masks = edge_masks.span(at, at + 1);
        float* weights = row_of(args.weights, id_at(graph.ids, at), stride);
        for_each_head_vector(shape, [&](auto d, int head) FLASHGAT_INLINE_LAMBDA {
          const auto factor = hn::Mul(hn::Load(d, record.inverse_sum + head), hn::Set(d, args.dropout.scale));
          const auto weight =
              exp_nonpositive(d, hn::Sub(hn::Load(d, weights + head), hn::Load(d, record.maximum + head)));
          hn::Store(hn::Mul(hn::Mul(weight, factor), masks.factors(d, 0, head)), d, weights + head);
        });
      }
    }
  });
}

}  // namespace flashgat::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace flashgat::cpu {

HWY_EXPORT(score_span);
HWY_EXPORT(weigh_scores);

void score_edges(const Attention& args, int target, int begin, int end, float* scores, float* spare) {
  HWY_DYNAMIC_DISPATCH(score_span)(args, target, begin, end, scores, spare);
}

void scores_to_weights(CpuBackend& backend, const Attention& args) {
  HWY_DYNAMIC_DISPATCH(weigh_scores)(backend, args);
}

}  // namespace flashgat::cpu
#endif
