// Scores one edge from its ends' rows and its own features. Every pass of edgewise attention scores through this, so
// all agree on each maximum and on each side of LeakyReLU.
#if defined(FLASHGAT_CPU_EDGEWISE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FLASHGAT_CPU_EDGEWISE_INL_H
#undef FLASHGAT_CPU_EDGEWISE_INL_H
#else
#define FLASHGAT_CPU_EDGEWISE_INL_H
#endif

#include "kernels/cpu/attention-inl.h"

HWY_BEFORE_NAMESPACE();
namespace flashgat::cpu::HWY_NAMESPACE {

/// Calls `visit(tag, head)` for each vector of a row of scores.
template <class Visit>
HWY_INLINE void for_each_head_vector(HeadShape shape, const Visit& visit) {
  if (shape.heads == 1) return visit(Floats<1>(), 0);
  for (int head = 0; head < shape.score_stride(); head += 4) visit(Floats<4>(), head);
}

HWY_INLINE void copy_scores(HeadShape shape, float* to, const float* from) {
  for_each_head_vector(
      shape, [&](auto d, int head) FLASHGAT_INLINE_LAMBDA { hn::StoreU(hn::LoadU(d, from + head), d, to + head); });
}

/// A row of a table as floats: the row itself, or its conversion in `spare`.
template <class D>
HWY_INLINE const float* widened_row(D d, Precision precision, const void* table, int row, int width, float* spare) {
  if (precision == Precision::kFloat32) return row_of(static_cast<const float*>(table), row, width);
  with_stored(precision, table, [&](const auto* typed) FLASHGAT_INLINE_LAMBDA {
    for (int at = 0; at < width; at += kLanesOf<D>)
      hn::Store(load_stored(d, row_of(typed, row, width) + at), d, spare + at);
  });
  return spare;
}

HWY_INLINE void prefetch_row(Precision precision, const void* table, int row, int width) {
  const int bytes = width * bytes_of(precision);
  const char* first = row_of(static_cast<const char*>(table), row, bytes);
  for (int at = 0; at < std::min(bytes, kMaxPrefetchBytes); at += 64) hwy::Prefetch(first + at);
}

/// GAT's scores, before LeakyReLU.
HWY_INLINE void score_by_sums(const Attention& args, HeadShape shape, int source, int target, int id, float* scores) {
  const EdgeFeatures& edges = args.edges;
  const int stride = shape.score_stride();
  const float* features = edges.count != 0 ? edges.of(source, target, id) : nullptr;
  const int num_weighted = edges.weight != nullptr ? edges.count : 0;
  for_each_head_vector(shape, [&](auto d, int head) FLASHGAT_INLINE_LAMBDA {
    auto sum = hn::Add(hn::Load(d, row_of(args.source_scores + head, source, stride)),
                       hn::Load(d, row_of(args.target_scores + head, target, stride)));
    for (int feature = 0; feature < num_weighted; ++feature)
      sum = hn::MulAdd(hn::Set(d, features[feature]), hn::Load(d, row_of(edges.weight + head, feature, stride)), sum);
    hn::Store(sum, d, scores + head);
  });
  for (int head = num_weighted; head < edges.count; ++head) scores[head] += features[head];
}

/// GATv2's scores, from the source's `values`. Leaves LeakyReLU's input in `inputs`.
template <class D>
HWY_INLINE void score_by_rows(D d, const Attention& args, HeadShape shape, const float* values, int source, int target,
                              int id, float* HWY_RESTRICT inputs, float* scores) {
  const int width = shape.width();
  const int stride = shape.stride();
  const float* target_row = row_of(args.target_rows, target, width);
  const float* vector = args.vector;
  const float slope = args.slope;
  const int count = args.edges.count;
  const float* features = count != 0 ? args.edges.of(source, target, id) : nullptr;
  const float* weight = args.edges.weight;
  const auto products = [&](int head) FLASHGAT_INLINE_LAMBDA {
    auto sum = hn::Zero(d);
    if (head >= shape.heads) return sum;
    for (int at = head * stride, end = at + stride; at < end; at += kLanesOf<D>) {
      auto input = hn::Add(hn::Load(d, values + at), hn::Load(d, target_row + at));
      for (int feature = 0; feature < count; ++feature)
        input = hn::MulAdd(hn::Set(d, features[feature]), hn::Load(d, row_of(weight + at, feature, width)), input);
      hn::Store(input, d, inputs + at);
      sum = hn::MulAdd(hn::Load(d, vector + at), leaky_relu(d, input, slope), sum);
    }
    return sum;
  };
  store_head_sums(d, shape, products, scores);
}

/// Calls `function` with a Geometry for edgewise attention, which takes the vector of heads as it comes.
template <class Function>
HWY_INLINE void with_edgewise_geometry(HeadShape shape, const Function& function) {
  if constexpr (kLanesOf<Octet> == 8) {
    if (shape.stride() == 8) return function(Geometry<8, 0, 8>());
    if (shape.stride() == 4) return function(Geometry<8, 0, 4>());
  }
  function(Geometry<8, 0, 0>());
}

}  // namespace flashgat::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
