// For kernels that visit every row once and also sum something over all rows, in a fixed order and in one launch.
// The grid is [blocks, head tiles]; a block loops over a head's slices.
#pragma once

#include <algorithm>

#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/tiling.cuh"

namespace flashgat::cuda {

inline constexpr int kMaxSumQuads = 4;

/// Gives rows to lane groups. Whole warps call `visit(row, exists)`; a row that does not exist may be loaded.
template <class Visit>
__device__ void for_each_row(const Tiling& tiling, int num_rows, Visit visit) {
  const int group_log2 = __ffs(tiling.group) - 1;
  const int within_warp = static_cast<int>(threadIdx.x % kWarpSize) >> group_log2;
  const std::int64_t step = thread_count() >> group_log2;
  for (std::int64_t row = thread_index() >> group_log2; row - within_warp < num_rows; row += step) {
    const bool exists = row < num_rows;
    visit(exists ? static_cast<int>(row) : 0, exists);
  }
}

/// Sums kCount quads over all lanes of the grid's x dimension that have the same place in their group.
template <int kCount>
class GridSum {
  static_assert(kCount <= kMaxSumQuads);

 public:
  GridSum(CudaBackend& backend, const Tiling& tiling, int num_rows)
      : group_(tiling.group),
        grid_(std::clamp<unsigned>(blocks_for(std::int64_t{num_rows} * group_), 1, kMaxSumBlocks), tiling.head_tiles),
        space_(
            backend.merge_space(std::size_t{4} * kCount * group_ * grid_.x * tiling.num_tiles(), tiling.num_tiles())) {}

  dim3 grid() const { return grid_; }

  /// Called by every thread, once for each tile. True for one group of the grid, whose `sums` are then the totals.
  __device__ bool total(float4 (&sums)[kCount], int tile) const {
    __shared__ bool last_block;
    const int thread = static_cast<int>(threadIdx.x);
    const int blocks = static_cast<int>(gridDim.x);
    sum_block(sums);
    if (blocks == 1) return thread < group_;

    if (thread < group_) {
#pragma unroll
      for (int i = 0; i < kCount; ++i) partial(tile, i)[blockIdx.x * group_ + thread] = sums[i];
      __threadfence();
    }
    __syncthreads();
    if (thread == 0) last_block = arrives_last(space_.counters + tile, blocks);
    __syncthreads();
    if (!last_block) return false;

#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      sums[i] = splat(0);
      for (int at = thread; at < blocks * group_; at += kBlock) sums[i] = sums[i] + __ldcg(partial(tile, i) + at);
    }
    sum_block(sums);
    return thread < group_;
  }

 private:
  __device__ float4* partial(int tile, int quad) const {
    return reinterpret_cast<float4*>(space_.partials) + (std::int64_t{tile} * kCount + quad) * gridDim.x * group_;
  }

  /// Leaves the block's sums in its first group.
  __device__ void sum_block(float4 (&sums)[kCount]) const {
    __shared__ float4 warp_sums[kCount][kBlock];
#pragma unroll
    for (int i = 0; i < kCount; ++i) warp_sums[i][threadIdx.x] = sums[i] = sum_lanes(sums[i], group_, kWarpSize);
    __syncthreads();
    if (static_cast<int>(threadIdx.x) < group_) {
#pragma unroll
      for (int i = 0; i < kCount; ++i) {
        for (int at = kWarpSize; at < kBlock; at += kWarpSize) sums[i] = sums[i] + warp_sums[i][at + threadIdx.x];
      }
    }
    __syncthreads();
  }

  int group_;
  dim3 grid_;
  MergeSpace space_;
};

}  // namespace flashgat::cuda
