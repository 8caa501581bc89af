// The gradients of edge features and their weight. The gathers leave each edge's score gradient and LeakyReLU's signs,
// so this streams over the edges by id and needs no graph.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/edge_features.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/draws.h"
#include "kernels/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace flashgat::cpu::HWY_NAMESPACE {
namespace {

struct EdgeTerms {
  const Attention& args;
  const AttentionGradients& gradients;
  const EdgeFeatureGradients& features;

  /// Of a row of the weight.
  int width() const { return args.is_v2() ? args.shape.width() : args.shape.score_stride(); }
};

/// Writes the gradient of an edge's features * weight. D divides its row.
template <class D>
HWY_INLINE void term_gradient(D d, const EdgeTerms& terms, int id, const float* scores, float* row) {
  const Attention& args = terms.args;
  if (!args.is_v2()) {
    std::copy_n(scores, args.shape.heads, row);
    return;
  }
  const std::uint8_t* signs = row_of(terms.gradients.edge_signs, id, args.shape.width() / 4);
  for_each_vector(d, args.shape, [&](int head, int at) FLASHGAT_INLINE_LAMBDA {
    const auto positive = hn::Gt(hn::Load(d, keep_factors(signs + at / kLanesOf<D>, 0)), hn::Zero(d));
    const auto sloped = hn::IfThenElse(positive, hn::Set(d, scores[head]), hn::Set(d, scores[head] * args.slope));
    hn::Store(hn::Mul(sloped, hn::Load(d, args.vector + at)), d, row + at);
  });
}

template <class D>
void differentiate_block(D d, const EdgeTerms& terms, int begin, int end, float* sums) {
  const EdgeFeatures edges = terms.args.edges;
  const HeadShape shape = terms.args.shape;
  const int width = terms.width();
  Scratch scratch;
  auto* row = scratch.zeros<float>(width);
  for (int id = begin; id < end; ++id) {
    const float* scores = row_of(terms.gradients.edge_scores, id, shape.score_stride());
    float* results = terms.features.given != nullptr ? terms.features.of(edges, id) : nullptr;
    // So it is for an edge that planning dropped, whose features need not be finite.
    if (std::all_of(scores, scores + shape.heads, [](float score) { return score == 0; })) {
      if (results != nullptr) std::fill_n(results, edges.count, 0.0F);
      continue;
    }
    term_gradient(d, terms, id, scores, row);
    for (int feature = 0; feature < edges.count && terms.features.weight != nullptr; ++feature) {
      const auto factor = hn::Set(d, edges.of(id)[feature]);
      float* sum = row_of(sums, feature, width);
      for (int at = 0; at < width; at += kLanesOf<D>)
        hn::Store(hn::MulAdd(factor, hn::Load(d, row + at), hn::Load(d, sum + at)), d, sum + at);
    }
    if (results == nullptr) continue;
    if (edges.weight == nullptr) std::copy_n(row, edges.count, results);
    for (int feature = 0; feature < edges.count && edges.weight != nullptr; ++feature) {
      auto dot = hn::Zero(d);
      for (int at = 0; at < width; at += kLanesOf<D>)
        dot = hn::MulAdd(hn::Load(d, row_of(edges.weight + at, feature, width)), hn::Load(d, row + at), dot);
      results[feature] = hn::GetLane(hn::SumOfLanes(d, dot));
    }
  }
}

}  // namespace

void differentiate_edges(CpuBackend& backend, const Attention& args, const AttentionGradients& gradients,
                         const EdgeFeatureGradients& features) {
  const EdgeTerms terms{args, gradients, features};
  const int size = args.edges.count * terms.width();
  const int num_sums = features.weight != nullptr ? size : 0;
  const float* totals = sum_rows(
      backend, features.num_ids, 64 + std::int64_t{2} * size, num_sums, [&](int begin, int end, float* sums) HWY_ATTR {
        if (terms.width() == 1) return differentiate_block(Floats<1>(), terms, begin, end, sums);
        with_channel_vector(args.is_v2() ? args.shape : HeadShape{1, args.shape.heads},
                            [&](auto d) HWY_ATTR { differentiate_block(d, terms, begin, end, sums); });
      });
  std::copy_n(totals, num_sums, features.weight);
}

}  // namespace flashgat::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace flashgat::cpu {

HWY_EXPORT(differentiate_edges);

void CpuBackend::edge_features_backward(const Attention& attention, const AttentionGradients& gradients,
                                        const EdgeFeatureGradients& features) {
  HWY_DYNAMIC_DISPATCH(differentiate_edges)(*this, attention, gradients, features);
}

}  // namespace flashgat::cpu
#endif
