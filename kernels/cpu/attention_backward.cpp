// A pass over the targets that touches no edge, then one gather over each source's outgoing edges.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/attention_backward.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/attention-inl.h"

HWY_BEFORE_NAMESPACE();
namespace flashgat::cpu::HWY_NAMESPACE {
namespace {

struct BackwardArgs {
  Attention forward;
  AttentionGradients gradients;

  /// From head to head of a row of `gradients.heads`. Averaged heads all have the same gradient.
  int head_step() const { return forward.epilogue.average_heads ? 0 : forward.shape.stride(); }
};

/// Undoes the epilogue for targets [begin, end), and takes the dot products that need no edge.
template <class D, class Stored>
void target_gradients(D d, const BackwardArgs& both, Stored* head_gradients, int begin, int end, float* bias_sums) {
  const Attention args = both.forward;
  const AttentionGradients gradients = both.gradients;
  const HeadShape shape = args.shape;
  const RowDropout dropout = args.epilogue.dropout;
  const int width = args.output_width();
  const auto head_share = hn::Set(d, args.epilogue.average_heads ? 1.0F / static_cast<float>(shape.heads) : 1.0F);
  const auto scale = hn::Set(d, dropout.draws.scale);
  Scratch scratch;
  DrawWindow draws(dropout, width, end, scratch);
  for (int target = begin; target < end; ++target) {
    const std::uint8_t* kept = draws.at(target);
    const float* outputs = row_of(args.output, target, dropout.masks * width);
    const float* output_gradients = row_of(gradients.output, target, dropout.masks * width);
    Stored* heads = row_of(head_gradients, target, width);
    for (int at = 0; at < width; at += kLanesOf<D>) {
      auto total = hn::Zero(d);
      for (int mask = 0; mask < dropout.masks; ++mask) {
        auto factors = scale;
        if (kept != nullptr) factors = hn::Mul(scale, hn::Load(d, keep_factors(row_of(kept, mask, calls_for(width)), at)));
        if (args.epilogue.activation == Activation::kElu) {
          // ELU' = min(ELU, 0) + 1. The output is ELU times the factor, so this gives ELU' times the factor.
          factors = hn::Add(factors, hn::Min(hn::Load(d, row_of(outputs + at, mask, width)), hn::Zero(d)));
        }
        total = hn::MulAdd(factors, hn::Load(d, row_of(output_gradients + at, mask, width)), total);
      }
      hn::Store(hn::Add(hn::Load(d, bias_sums + at), total), d, bias_sums + at);
      store_rounded(d, hn::Mul(head_share, total), heads + at);
    }
    // The dots take the gradient as rounded, or the softmax's gradients would no longer sum to zero.
    head_dots(d, shape, heads, both.head_step(), row_of(args.tape.head_outputs, target, shape.width()),
              TargetRecord(args.tape, shape.score_stride(), target).output_dot);
    head_dots(d, shape, heads, both.head_step(), row_of(args.tape.slope_terms, target, shape.width()),
              row_of(gradients.target_scores, target, shape.score_stride()));
  }
}

/// The state is three sums over a source's edges, with a the attention weight, k its mask and w LeakyReLU's slope:
/// a row of a k gradient, a row of a k w gradient, and a row of scores of a w output_dot.
template <class DH, class DC>
class AttentionBackward {
 public:
  using Args = BackwardArgs;
  static int state_size(const Args& args) { return dots_offset(args.forward.shape) + args.forward.shape.score_stride(); }

  AttentionBackward(const Args& args, BlockEnd block, Scratch& scratch)
      : args_(args.forward),
        gradients_(args.gradients),
        edge_masks_(args_, gradients_.outgoing, block, scratch),
        sum_{.row_stride = args_.output_width(), .head_step = args.head_step()} {}

  void gather(int source, int begin, int end, float* state) {
    const HeadShape shape = args_.shape;
    const AttentionTape tape = args_.tape;
    const int score_stride = shape.score_stride();
    const float slope = args_.slope;
    const int* targets = gradients_.outgoing.columns + begin;
    const int* ahead = sum_.prefetch_rows = columns_ahead(gradients_.outgoing, sum_.row_stride * bytes_of(args_.precision), begin, end);
    const Octet octet;
    for (int head = 0; head < shape.heads; head += kHeadLanes) {
      const DH d;
      const auto source_scores = hn::Load(d, row_of(args_.source_scores + head, source, score_stride));
      auto sloped_dots = hn::Zero(octet);
      for (int edge = 0; edge < end - begin; ++edge) {
        if (ahead != nullptr) {
          const TargetRecord later(tape, score_stride, ahead[edge]);
          hwy::Prefetch(later.score + head);
          if (kHeadLanes > 4) hwy::Prefetch(later.inverse_sum + head);
        }
        const TargetRecord target(tape, score_stride, targets[edge]);
        const auto raw = hn::Add(source_scores, hn::Load(d, target.score + head));
        exponents_.set(edge, hn::Sub(leaky_relu(d, raw, slope), hn::Load(d, target.maximum + head)));
        slopes_.set(edge, hn::IfThenElse(hn::Gt(raw, hn::Zero(d)), hn::Set(d, 1.0F), hn::Set(d, slope)));
        inverse_sums_.set(edge, hn::Load(d, target.inverse_sum + head));
        output_dots_.set(edge, hn::Load(d, target.output_dot + head));
      }

      const SpanValues<DH>& masks = edge_masks_.factors(begin, end, head);
      const int count = (end - begin) * kHeadLanes;
      for (int at = 0; at < count; at += kLanesOf<Octet>) {
        const auto weight = hn::Mul(exp_nonpositive(octet, exponents_.octet(at)), inverse_sums_.octet(at));
        const auto sloped = hn::Mul(weight, slopes_.octet(at));
        sloped_dots = hn::Add(sloped_dots, within<DH>(at, count, hn::Mul(sloped, output_dots_.octet(at))));
        hn::Store(hn::Mul(weight, masks.octet(at)), octet, weights_[0].values + at);
        hn::Store(hn::Mul(sloped, masks.octet(at)), octet, weights_[1].values + at);
      }
      store_folded<DH>(sloped_dots, state + dots_offset(shape) + head);
      sum_heads(sum_, gradients_.outgoing, begin, end, shape, head, gradient_precision(args_.precision), gradients_.heads, weights_, state);
    }
  }

  void merge(float* state, const float* other) const {
    const int dots = dots_offset(args_.shape);
    add_row(DC(), state, other, 2 * args_.shape.width());
    add_row(DH(), state + dots, other + dots, args_.shape.heads);
  }

  void finish(int source, const float* state) const {
    const HeadShape shape = args_.shape;
    const float scale = args_.dropout.scale;
    float* scores = row_of(gradients_.source_scores, source, shape.score_stride());
    scale_row(DC(), row_of(gradients_.values, source, shape.width()), scale, state, shape.width());
    with_stored(args_.precision, args_.values, [&](const auto* values) HWY_ATTR {
      head_dots(DC(), shape, row_of(values, source, shape.width()), shape.stride(), state + shape.width(), scores);
    });
    for (int head = 0; head < shape.heads; ++head) scores[head] = scale * scores[head] - state[dots_offset(shape) + head];
  }

 private:
  static constexpr int kHeadLanes = kLanesOf<DH>;
  static int dots_offset(HeadShape shape) { return 2 * shape.width(); }

  const Attention& args_;
  const AttentionGradients& gradients_;
  EdgeMasks<DH> edge_masks_;
  WeightedSum sum_;
  SpanValues<DH> exponents_;
  SpanValues<DH> slopes_;
  SpanValues<DH> inverse_sums_;
  SpanValues<DH> output_dots_;
  SpanValues<DH> weights_[2];
};

}  // namespace

void attend_rows_backward(CpuBackend& backend, const Attention& forward, const AttentionGradients& gradients) {
  const BackwardArgs args{forward, gradients};
  const HeadShape shape = forward.shape;
  const int width = forward.output_width();
  const auto block = [&](int begin, int end, float* sums) HWY_ATTR {
    with_stored(gradient_precision(forward.precision), gradients.heads, [&](auto* heads) HWY_ATTR {
      with_channel_vector(shape, [&](auto d) HWY_ATTR { target_gradients(d, args, heads, begin, end, sums); });
    });
  };
  const float* bias_sums = sum_rows(backend, forward.incoming.num_rows, std::int64_t{4} * edge_work(shape), width, block);
  if (gradients.bias != nullptr) std::copy_n(bias_sums, width, gradients.bias);

  with_vectors(shape, [&]<class DH, class DC>(DH /*heads*/, DC /*channels*/) HWY_ATTR {
    reduce_rows<AttentionBackward<DH, DC>>(backend, gradients.outgoing, args, edge_work(shape));
  });
}

}  // namespace flashgat::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace flashgat::cpu {

HWY_EXPORT(attend_rows_backward);

void CpuBackend::attend_backward(const Attention& attention, const AttentionGradients& gradients) {
  HWY_DYNAMIC_DISPATCH(attend_rows_backward)(*this, attention, gradients);
}

}  // namespace flashgat::cpu
#endif
