// The gradients of edge features and their weight. The gathers leave each edge's score gradient and LeakyReLU's signs,
// so these kernels stream over the edges by id and need no graph.
#include "kernels/cuda/sum_rows.cuh"

namespace flashgat::cuda {
namespace {

/// Features that a lane works on at once.
constexpr int kFeatures = kMaxSumQuads;

/// GAT is taken as one channel a head, in the first float of a quad.
struct EdgeTerms {
  Attention args;
  AttentionGradients gradients;
  EdgeFeatureGradients features;
  Tiling tiling;

  /// The gradient of features * weight. False where it is zero, as it is for an edge that planning dropped.
  __device__ bool gradient(int id, const Column& column, float4& result) const {
    const float score = column.inside ? __ldg(row_of(gradients.edge_scores + column.head, id, tiling.score_stride)) : 0;
    if (score == 0) return false;
    result = {score, 0, 0, 0};
    if (!args.is_v2()) return true;
    const unsigned signs = __ldg(row_of(gradients.edge_signs + column.offset / 4, id, tiling.width / 4));
    const auto slope = [&](unsigned bit) { return (signs & bit) != 0 ? score : score * args.slope; };
    result = float4{slope(1), slope(2), slope(4), slope(8)} * load_constant(args.vector + column.offset);
    return true;
  }

  __device__ float4 weight(int feature, const Column& column) const {
    const float* table = args.edges.weight;
    if (args.is_v2()) return load_constant(row_of(table + column.offset, feature, tiling.width));
    if (table == nullptr) return {feature == column.head ? 1.0F : 0.0F, 0, 0, 0};
    return {__ldg(row_of(table + column.head, feature, tiling.score_stride)), 0, 0, 0};
  }
};

__global__ void __launch_bounds__(kBlock)
    weight_gradient_kernel(const __grid_constant__ EdgeTerms terms, int first_feature, GridSum<kFeatures> grid_sum) {
  const Tiling& tiling = terms.tiling;
  const int count = terms.args.edges.count - first_feature;
  const int head_tile = static_cast<int>(blockIdx.y);
  for (int slice = 0; slice < tiling.slices; ++slice) {
    const Column column = tiling.column(head_tile, slice);
    float4 sums[kFeatures] = {};
    for_each_row(tiling, terms.features.num_ids, [&](int id, bool exists) {
      float4 gradient;
      if (!exists || !terms.gradient(id, column, gradient)) return;
      const float* features = terms.args.edges.of(id) + first_feature;
#pragma unroll
      for (int i = 0; i < kFeatures; ++i) add_scaled(sums[i], i < count ? __ldg(features + i) : 0, gradient);
    });
    if (!grid_sum.total(sums, head_tile * tiling.slices + slice) || !column.inside) continue;
#pragma unroll
    for (int i = 0; i < kFeatures; ++i) {
      if (i >= count) break;
      if (terms.args.is_v2()) {
        store(row_of(terms.features.weight + column.offset, first_feature + i, tiling.width), sums[i]);
      } else {
        *row_of(terms.features.weight + column.head, first_feature + i, tiling.score_stride) = sums[i].x;
      }
    }
  }
}

__global__ void __launch_bounds__(kBlock) feature_gradients_kernel(const __grid_constant__ EdgeTerms terms) {
  const Tiling& tiling = terms.tiling;
  const int count = terms.args.edges.count;
  for_each_row(tiling, terms.features.num_ids, [&](int id, bool exists) {
    for (int first = 0; first < count; first += 4) {
      float4 dots = splat(0);
      for (int tile = 0; tile < tiling.num_tiles(); ++tile) {
        const Column column = tiling.column(tile / tiling.slices, tile % tiling.slices);
        float4 gradient;
        if (!terms.gradient(id, column, gradient)) continue;
        const auto part = [&](int i) { return dot(gradient, terms.weight(min(first + i, count - 1), column)); };
        dots = dots + float4{part(0), part(1), part(2), part(3)};
      }
      dots = sum_lanes(dots, 1, tiling.group);
      if (!exists || tiling.lane() != 0) continue;
      float* results = terms.features.of(terms.args.edges, id) + first;
      const float totals[] = {dots.x, dots.y, dots.z, dots.w};
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        if (first + i < count) results[i] = totals[i];
      }
    }
  });
}

}  // namespace

void CudaBackend::edge_features_backward(const Attention& attention, const AttentionGradients& gradients,
                                         const EdgeFeatureGradients& features) {
  const Tiling tiling(attention.is_v2() ? attention.shape : HeadShape{attention.shape.heads, 1});
  const EdgeTerms terms{attention, gradients, features, tiling};
  if (features.weight != nullptr) {
    const GridSum<kFeatures> grid_sum(*this, tiling, features.num_ids);
    for (int first = 0; first < attention.edges.count; first += kFeatures)
      launch(*this, weight_gradient_kernel, grid_sum.grid(), terms, first, grid_sum);
  }
  if (features.given != nullptr)
    launch(*this, feature_gradients_kernel, blocks_for(std::int64_t{features.num_ids} * tiling.group), terms);
}

}  // namespace flashgat::cuda
