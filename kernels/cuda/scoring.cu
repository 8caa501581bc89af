#include "kernels/cuda/scoring.cuh"
#include "kernels/cuda/sum_rows.cuh"

namespace flashgat::cuda {
namespace {

__global__ void __launch_bounds__(kBlock)
    score_kernel(const __grid_constant__ Scoring args, const __grid_constant__ Tiling tiling) {
  for_each_row(tiling, args.source.num_nodes, [&](int row, bool exists) {
    RowScorer scorer;
    for (int slice = 0; slice < tiling.slices; ++slice) {
      const Column column = tiling.column(static_cast<int>(blockIdx.y), slice);
      const float4 projected = load_constant(row_of(args.projected + column.offset, row, tiling.width));
      scorer.add_tile(args, tiling, exists ? row : -1, column, projected);
    }
  });
}

__global__ void __launch_bounds__(kBlock)
    score_backward_kernel(const __grid_constant__ Scoring args, const __grid_constant__ ScoringGradients gradients,
                          const __grid_constant__ Tiling tiling, GridSum<3> grid_sum) {
  const int head_tile = static_cast<int>(blockIdx.y);
  for (int slice = 0; slice < tiling.slices; ++slice) {
    const Column column = tiling.column(head_tile, slice);
    const float4 source_vector = load_constant(args.source.vector + column.offset);
    const bool has_targets = args.target.vector != nullptr;
    const float4 target_vector = has_targets ? load_constant(args.target.vector + column.offset) : splat(0);
    float4 sums[3] = {};
    float4& source_sum = sums[0];
    float4& target_sum = sums[1];
    float4& bias_sums = sums[2];
    for_each_row(tiling, args.source.num_nodes, [&](int row, bool exists) {
      if (!exists || !column.inside) return;
      const float source = __ldg(row_of(gradients.source.scores + column.head, row, tiling.score_stride));
      const float target = row < args.target.num_nodes
                               ? __ldg(row_of(gradients.target.scores + column.head, row, tiling.score_stride))
                               : 0;
      const float4 projected = load_constant(row_of(args.projected + column.offset, row, tiling.width));
      add_scaled(source_sum, source, projected);
      add_scaled(target_sum, target, projected);
      bias_sums.x += source;
      bias_sums.y += target;

      float* address = row_of(gradients.rows + column.offset, row, tiling.width);
      float4 gradient = dropout_factors(args.dropout, row, tiling.width, 0, column.offset) * load(address);
      add_scaled(gradient, source, source_vector);
      add_scaled(gradient, target, target_vector);
      store(address, gradient);
    });
    if (grid_sum.total(sums, head_tile * tiling.slices + slice) && column.inside) {
      store(gradients.source.vector + column.offset, source_sum);
      if (has_targets) store(gradients.target.vector + column.offset, target_sum);
      if (column.leads_head && column.first_slice) {
        if (gradients.source.bias != nullptr) gradients.source.bias[column.head] = bias_sums.x;
        if (gradients.target.bias != nullptr) gradients.target.bias[column.head] = bias_sums.y;
      }
    }
  }
}

}  // namespace

void CudaBackend::score(const Scoring& scoring) {
  const Tiling tiling(scoring.shape);
  const dim3 grid(blocks_for(std::int64_t{scoring.source.num_nodes} * tiling.group), tiling.head_tiles);
  launch(*this, score_kernel, grid, scoring, tiling);
}

void CudaBackend::score_backward(const Scoring& scoring, const ScoringGradients& gradients) {
  const Tiling tiling(scoring.shape);
  const GridSum<3> grid_sum(*this, tiling, scoring.source.num_nodes);
  launch(*this, score_backward_kernel, grid_sum.grid(), scoring, gradients, tiling, grid_sum);
}

}  // namespace flashgat::cuda
