// Scores, softmax, dropout and aggregation in one gather over each target's incoming edges.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/attention_forward.cpp"
#include <hwy/foreach_target.h>

#include <cfloat>

#include "kernels/cpu/attention-inl.h"
#include "kernels/cpu/dropout-inl.h"
#include "kernels/cpu/edgewise.h"

HWY_BEFORE_NAMESPACE();
namespace flashgat::cpu::HWY_NAMESPACE {
namespace {

/// Sums of exp(score - maximum), alone and times the kept values. The sloped sums are over the edges on LeakyReLU's
/// sloped side, and are kept only for the tape's slope terms.
template <class Float>
struct SoftmaxState {
  Float* values;
  Float* sloped_values;
  Float* maximum;
  Float* sum;
  Float* sloped_sum;

  static int size(HeadShape shape) { return 2 * shape.width() + 3 * shape.score_stride(); }

  SoftmaxState(Float* state, HeadShape shape)
      : values(state),
        sloped_values(values + shape.width()),
        maximum(values + 2 * shape.width()),
        sum(maximum + shape.score_stride()),
        sloped_sum(sum + shape.score_stride()) {}
};

template <class G, bool kSloped>
class AttentionForward {
  using DH = typename G::Heads;
  using DC = typename G::Channels;

 public:
  using Args = Attention;
  static int state_size(const Attention& args) { return SoftmaxState<float>::size(args.shape); }

  AttentionForward(const Attention& args, BlockEnd block, Scratch& scratch)
      : args_(args),
        edge_masks_(args, args.incoming, block, scratch),
        output_draws_(args.epilogue.dropout, args.output_width(), block.row, scratch),
        factors_(scratch.take<float>(args.shape.score_stride())),
        other_factors_(scratch.take<float>(args.shape.score_stride())) {
    if (!args.is_edgewise()) return;
    edge_scores_ = scratch.zeros<float>(kSpan * args.shape.score_stride());
    spare_rows_ = scratch.take<float>(2 * args.shape.width());
  }

  void gather(int target, int begin, int end, float* state_data) {
    const HeadShape shape = G::fix(args_.shape);
    const SoftmaxState state(state_data, shape);
    const int score_stride = shape.score_stride();
    // Edges that are scored one by one then pass for sources, with a target score of zero and a slope of one.
    const bool scored = !kSloped && edge_scores_ != nullptr;
    if (scored) score_edges(args_, target, begin, end, edge_scores_, spare_rows_);
    const float slope = scored ? 1 : args_.slope;
    const GatheredRows sources(args_.incoming, begin, end, args_.precision, args_.values, shape.width(),
                               shape.stride());
    const EdgeMasks::Span masks = edge_masks_.span(begin, end);
    const Octet octet;
    for (int head = 0; head < shape.heads; head += kHeadLanes) {
      const float* source_scores = (scored ? edge_scores_ : args_.source_scores) + head;
      const auto target_scores =
          scored ? hn::Zero(DH()) : hn::Load(DH(), row_of(args_.target_scores + head, target, score_stride));
      const int* ahead = args_.is_v2() ? nullptr : sources.ahead;
      auto maximum = hn::Set(DH(), -FLT_MAX);  // Finite, so that an empty state rescales like any other.
      for (int edge = 0; edge < end - begin; ++edge) {
        if (ahead != nullptr) hwy::Prefetch(row_of(args_.source_scores + head, ahead[edge], score_stride));
        const auto raw = hn::Add(
            hn::Load(DH(), row_of(source_scores, scored ? edge : sources.rows[edge], score_stride)), target_scores);
        raw_.set(edge, raw);
        weights_[0].set(edge, masks.factors(DH(), edge, head));
        maximum = hn::Max(maximum, leaky_relu(DH(), raw, slope));
      }

      const auto maxima = repeat<DH>(maximum);
      const int count = (end - begin) * kHeadLanes;
      auto sum = hn::Zero(octet);
      auto sloped_sum = hn::Zero(octet);
      for (int at = 0; at < count; at += kLanesOf<Octet>) {
        const auto raw = raw_.octet(at);
        const auto weight =
            within<DH>(at, count, exp_nonpositive(octet, hn::Sub(leaky_relu(octet, raw, slope), maxima)));
        const auto kept = hn::Mul(weight, weights_[0].octet(at));
        sum = hn::Add(sum, weight);
        hn::Store(kept, octet, weights_[0].values + at);
        if constexpr (kSloped) {
          const auto positive = hn::Gt(raw, hn::Zero(octet));
          sloped_sum = hn::Add(sloped_sum, hn::IfThenZeroElse(positive, weight));
          hn::Store(hn::IfThenZeroElse(positive, kept), octet, weights_[1].values + at);
        }
      }
      hn::Store(maximum, DH(), state.maximum + head);
      store_folded<DH>(sum, state.sum + head);
      if constexpr (kSloped) store_folded<DH>(sloped_sum, state.sloped_sum + head);
      sources.sum<G>(shape, head, weights_, state.values);
    }
  }

  void merge(float* state_data, const float* other_data) {
    const HeadShape shape = G::fix(args_.shape);
    const SoftmaxState state(state_data, shape);
    const SoftmaxState other(other_data, shape);
    const auto blend = [](auto d, float* mine, const float* theirs, auto factor,
                          auto other_factor) FLASHGAT_INLINE_LAMBDA {
      hn::Store(hn::MulAdd(factor, hn::Load(d, mine), hn::Mul(other_factor, hn::Load(d, theirs))), d, mine);
    };
    for (int head = 0; head < shape.heads; head += kHeadLanes) {
      const DH d;
      const auto maximum = hn::Max(hn::Load(d, state.maximum + head), hn::Load(d, other.maximum + head));
      const auto factor = exp_nonpositive(d, hn::Sub(hn::Load(d, state.maximum + head), maximum));
      const auto other_factor = exp_nonpositive(d, hn::Sub(hn::Load(d, other.maximum + head), maximum));
      hn::Store(maximum, d, state.maximum + head);
      hn::Store(factor, d, factors_ + head);
      hn::Store(other_factor, d, other_factors_ + head);
      blend(d, state.sum + head, other.sum + head, factor, other_factor);
      if constexpr (kSloped) blend(d, state.sloped_sum + head, other.sloped_sum + head, factor, other_factor);
    }
    for_each_vector(DC(), shape, [&](int head, int at) FLASHGAT_INLINE_LAMBDA {
      const auto factor = hn::Set(DC(), factors_[head]);
      const auto other_factor = hn::Set(DC(), other_factors_[head]);
      blend(DC(), state.values + at, other.values + at, factor, other_factor);
      if constexpr (kSloped) blend(DC(), state.sloped_values + at, other.sloped_values + at, factor, other_factor);
    });
  }

  void finish(int target, float* state_data) {
    const HeadShape shape = G::fix(args_.shape);
    const SoftmaxState state(state_data, shape);
    for (int head = 0; head < shape.heads; head += kHeadLanes) {
      const DH d;
      const auto sum = hn::Load(d, state.sum + head);
      const auto inverse_sum = hn::IfThenElseZero(hn::Gt(sum, hn::Zero(d)), hn::Div(hn::Set(d, 1.0F), sum));
      const auto value_factor = hn::Mul(inverse_sum, hn::Set(d, args_.dropout.scale));
      hn::Store(value_factor, d, factors_ + head);
      if (!kSloped && args_.tape.statistics == nullptr) continue;
      const TargetRecord record(args_.tape, shape.score_stride(), target);
      hn::Store(hn::Load(d, state.maximum + head), d, record.maximum + head);
      hn::Store(inverse_sum, d, record.inverse_sum + head);
      if constexpr (kSloped) {
        hn::Store(hn::Mul(inverse_sum, hn::Load(d, state.sloped_sum + head)), d, other_factors_ + head);
        hn::Store(hn::Load(d, row_of(args_.target_scores + head, target, shape.score_stride())), d,
                  record.score + head);
      }
    }
    const DC d;
    float* outputs = kSloped || args_.tape.head_outputs != nullptr
                         ? row_of(args_.tape.head_outputs, target, shape.width())
                         : state.values;
    float* slope_terms = kSloped ? row_of(args_.tape.slope_terms, target, shape.width()) : nullptr;
    const auto slope_excess = hn::Set(d, args_.slope - 1);
    for_each_vector(d, shape,
                    [&, factors = factors_, sloped_shares = other_factors_](int head, int at) FLASHGAT_INLINE_LAMBDA {
                      const auto factor = hn::Set(d, factors[head]);
                      const auto output = hn::Mul(factor, hn::Load(d, state.values + at));
                      hn::Store(output, d, outputs + at);
                      if constexpr (kSloped) {
                        const auto sloped = hn::Mul(factor, hn::Load(d, state.sloped_values + at));
                        hn::Store(hn::Mul(slope_excess, hn::NegMulAdd(hn::Set(d, sloped_shares[head]), output, sloped)),
                                  d, slope_terms + at);
                      }
                    });
    write_output(target, outputs, state.values);
  }

 private:
  static constexpr int kHeadLanes = kLanesOf<DH>;

  /// Applies the epilogue to `heads`. `spare` is a row to work in, and may be the same one.
  HWY_INLINE void write_output(int target, const float* heads, float* spare) {
    const DC d;
    const HeadShape shape = G::fix(args_.shape);
    const Epilogue epilogue = args_.epilogue;
    const int width = epilogue.average_heads ? shape.stride() : shape.width();
    const int num_averaged = epilogue.average_heads ? shape.heads : 1;
    const std::uint8_t* kept = output_draws_.at(target);
    float* output = row_of(args_.output, target, epilogue.dropout.masks * width);
    float* undropped = kept != nullptr ? spare : output;
    if (num_averaged > 1) {
      std::copy_n(heads, heads != spare ? width : 0, spare);
      for (int head = 1; head < num_averaged; ++head) add_row(d, spare, row_of(heads, head, width), width);
      scale_row(d, spare, 1.0F / static_cast<float>(num_averaged), spare, width);
      heads = spare;
    }
    if (epilogue.residual != nullptr) {
      std::copy_n(heads, heads != spare ? width : 0, spare);
      add_row(d, spare, row_of(epilogue.residual, target, width), width);
      heads = spare;
    }
    for (int at = 0; at < width; at += kLanesOf<DC>) {
      auto value = hn::Load(d, heads + at);
      if (epilogue.bias != nullptr) value = hn::Add(value, hn::Load(d, epilogue.bias + at));
      hn::Store(activate(d, epilogue.activation, value), d, undropped + at);
    }
    if (kept != nullptr) store_dropped(d, epilogue.dropout, kept, undropped, width, output);
  }

  const Attention& args_;
  EdgeMasks edge_masks_;
  DrawWindow output_draws_;
  float* factors_;  // Two scratch rows of scores.
  float* other_factors_;
  float* edge_scores_ = nullptr;  // For edgewise attention.
  float* spare_rows_ = nullptr;
  SpanValues<DH> raw_;
  SpanValues<DH> weights_[kSloped ? 2 : 1];
};

}  // namespace

void attend_rows(CpuBackend& backend, const Attention& args) {
  with_geometry(args.shape, [&]<class G>(G /*geometry*/) HWY_ATTR {
    if (args.tape.slope_terms != nullptr) {
      reduce_rows<AttentionForward<G, true>>(backend, args.incoming, args, edge_work(args.shape));
    } else {
      reduce_rows<AttentionForward<G, false>>(backend, args.incoming, args, edge_work(args.shape));
    }
  });
  if (args.weights != nullptr) scores_to_weights(backend, args);
}

}  // namespace flashgat::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace flashgat::cpu {

HWY_EXPORT(attend_rows);

void CpuBackend::attend(const Attention& attention) { HWY_DYNAMIC_DISPATCH(attend_rows)(*this, attention); }

}  // namespace flashgat::cpu
#endif
