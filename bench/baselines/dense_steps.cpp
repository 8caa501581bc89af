#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "bench/baselines/dense_steps.cpp"
#include <hwy/foreach_target.h>

#include <cfloat>

#include "bench/baselines/dense_steps.h"
#include "kernels/cpu/attention-inl.h"

HWY_BEFORE_NAMESPACE();
namespace flashgat::cpu::HWY_NAMESPACE {

using Row = Floats<16>;

HWY_INLINE hn::Vec<Row> broadcast_scores(const bench::DenseHead& head, int row, int column) {
  return hn::Add(hn::Load(Row(), head.source_scores + column), hn::Set(Row(), head.target_scores[row]));
}

void softmax_rows(const bench::DenseHead& args, int begin, int end) {
  const bench::DenseHead head = args;
  const Row d;
  for (int row = begin; row < end; ++row) {
    float* weights = row_of(head.weights, row, head.pitch);
    const auto edge_counts = [counts = row_of(head.edge_counts, row, head.pitch), d](int at) HWY_ATTR {
      return hn::ConvertTo(
          d, hn::PromoteTo(hn::RebindToSigned<Row>(), hn::LoadU(hn::Rebind<std::uint8_t, Row>(), counts + at)));
    };
    auto maximum = hn::Set(d, -FLT_MAX);
    for (int at = 0; at < head.pitch; at += kLanesOf<Row>) {
      const auto raw = head.scores_in_weights ? hn::Load(d, weights + at) : broadcast_scores(head, row, at);
      const auto score =
          hn::IfThenElse(hn::Gt(edge_counts(at), hn::Zero(d)), leaky_relu(d, raw, head.slope), hn::Set(d, -FLT_MAX));
      hn::Store(score, d, weights + at);
      maximum = hn::Max(maximum, score);
    }
    maximum = hn::MaxOfLanes(d, maximum);
    auto sum = hn::Zero(d);
    for (int at = 0; at < head.pitch; at += kLanesOf<Row>) {
      const auto weight = hn::Mul(edge_counts(at), exp_nonpositive(d, hn::Sub(hn::Load(d, weights + at), maximum)));
      hn::Store(weight, d, weights + at);
      sum = hn::Add(sum, weight);
    }
    scale_row(d, weights, 1 / hn::GetLane(hn::SumOfLanes(d, sum)), weights, head.pitch);
  }
}

void softmax_rows_backward(const bench::DenseHead& args, float* all_gradients, float* row_sums, int begin, int end) {
  const bench::DenseHead head = args;
  const Row d;
  for (int row = begin; row < end; ++row) {
    const float* weights = row_of(head.weights, row, head.pitch);
    float* gradients = row_of(all_gradients, row, head.pitch);
    auto mean = hn::Zero(d);
    for (int at = 0; at < head.pitch; at += kLanesOf<Row>)
      mean = hn::MulAdd(hn::Load(d, weights + at), hn::Load(d, gradients + at), mean);
    mean = hn::SumOfLanes(d, mean);
    auto sum = hn::Zero(d);
    for (int at = 0; at < head.pitch; at += kLanesOf<Row>) {
      auto gradient = hn::Mul(hn::Load(d, weights + at), hn::Sub(hn::Load(d, gradients + at), mean));
      gradient = hn::IfThenElse(hn::Gt(broadcast_scores(head, row, at), hn::Zero(d)), gradient,
                                hn::Mul(gradient, hn::Set(d, head.slope)));
      hn::Store(gradient, d, gradients + at);
      sum = hn::Add(sum, gradient);
    }
    row_sums[row] = hn::GetLane(hn::SumOfLanes(d, sum));
  }
}

/// Each row of pairs is scored while it is still in cache.
void score_pair_rows(const bench::PairScores& args, int begin, int end) {
  const int stride = args.shape.stride();
  with_channel_vector(args.shape, [&]<class D>(D d) HWY_ATTR {
    for (int target = begin; target < end; ++target) {
      for (int source = 0; source < args.num_nodes; ++source) {
        float* pair = args.pairs + (std::int64_t{target} * args.num_nodes + source) * 2 * stride;
        auto score = hn::Zero(d);
        for (int at = 0; at < stride; at += kLanesOf<D>) {
          const auto first = hn::Load(d, row_of(args.values + at, target, args.shape.width()));
          const auto second = hn::Load(d, row_of(args.values + at, source, args.shape.width()));
          hn::Store(first, d, pair + at);
          hn::Store(second, d, pair + stride + at);
          score = hn::MulAdd(first, hn::Load(d, args.target_vector + at),
                             hn::MulAdd(second, hn::Load(d, args.source_vector + at), score));
        }
        row_of(args.scores, target, args.pitch)[source] = hn::GetLane(hn::SumOfLanes(d, score));
      }
    }
  });
}

}  // namespace flashgat::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace flashgat::cpu {

HWY_EXPORT(softmax_rows);
HWY_EXPORT(softmax_rows_backward);
HWY_EXPORT(score_pair_rows);

namespace {

template <class Body>
void for_rows(Backend& backend, int num_nodes, const Body& body) {
  for_blocks(dynamic_cast<CpuBackend&>(backend), num_nodes, std::int64_t{16} * num_nodes, body);
}

void copy(Backend& /*backend*/, const bench::StridedCopy& args) {
  for (int i = 0; i < args.count; ++i)
    *row_of(args.output, i, args.output_step) = *row_of(args.input, i, args.input_step);
}

void score_pairs(Backend& backend, const bench::PairScores& args) {
  for_rows(backend, args.num_nodes,
           [&](int begin, int end) { HWY_DYNAMIC_DISPATCH(score_pair_rows)(args, begin, end); });
}

void softmax(Backend& backend, const bench::DenseHead& head) {
  for_rows(backend, head.num_nodes, [&](int begin, int end) { HWY_DYNAMIC_DISPATCH(softmax_rows)(head, begin, end); });
}

void softmax_backward(Backend& backend, const bench::DenseHead& head, float* gradients, float* row_sums) {
  for_rows(backend, head.num_nodes, [&](int begin, int end) {
    HWY_DYNAMIC_DISPATCH(softmax_rows_backward)(head, gradients, row_sums, begin, end);
  });
}

}  // namespace
}  // namespace flashgat::cpu

flashgat::bench::DenseSteps flashgat::bench::cpu_dense_steps() {
  return {cpu::copy, cpu::score_pairs, cpu::softmax, cpu::softmax_backward};
}
#endif
