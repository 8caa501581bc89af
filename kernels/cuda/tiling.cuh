// How a group of lanes covers a row. Each lane takes four floats of one head. A head gets a power of two of lanes,
// so that shuffles can sum over it; rows that a warp cannot span are covered in several tiles.
#pragma once

#include <algorithm>
#include <bit>
#include <type_traits>

#include "kernels/common/shape.h"
#include "kernels/cuda/quad.cuh"
#include "kernels/cuda/tuning.h"

namespace flashgat::cuda {

/// All shuffles are warp-wide: lanes without work stay in step and are masked at loads and stores.
inline constexpr unsigned kAllLanes = 0xFFFFFFFFU;

/// One lane's place in one tile. A lane that falls outside the row points inside it, so it may load but not store.
struct Column {
  int head;
  int channel;
  int offset;      ///< head * stride + channel
  int first_head;  ///< Of the tile.
  bool inside;
  bool leads_head;  ///< Inside, and the first of its head's lanes.
  bool first_slice;
  bool last_slice;
};

struct Tiling {
  int heads;
  int stride;
  int width;
  int score_stride;
  int head_lanes;  ///< Lanes that one head gets.
  int head_lanes_log2;
  int group;       ///< Lanes that one row gets: 2, 4, 8, 16 or 32.
  int tile_heads;  ///< Heads side by side in a tile.
  int head_tiles;  ///< Tiles needed for all heads.
  int slices;      ///< Tiles needed for all channels of a head.

  explicit Tiling(HeadShape shape)
      : heads(shape.heads),
        stride(shape.stride()),
        width(shape.width()),
        score_stride(shape.score_stride()),
        head_lanes(lanes_for(stride / 4)),
        head_lanes_log2(std::countr_zero(static_cast<unsigned>(head_lanes))),
        group(std::max(2, lanes_for(heads * head_lanes))),
        tile_heads(group / head_lanes),
        head_tiles(ceil_div(heads, tile_heads)),
        slices(ceil_div(stride / 4, head_lanes)) {}

  FLASHGAT_HOST_DEVICE int num_tiles() const { return head_tiles * slices; }
  __device__ int lane() const { return static_cast<int>(threadIdx.x) & (group - 1); }

  __device__ Column column(int head_tile, int slice) const {
    const int head_lane = lane() & (head_lanes - 1);
    const int first_head = head_tile * tile_heads;
    const int head = first_head + (lane() >> head_lanes_log2);
    const int channel = 4 * (slice * head_lanes + head_lane);
    const bool inside = head < heads && channel < stride;
    const int safe_head = min(head, heads - 1);
    const int safe_channel = min(channel, stride - 4);
    return {.head = safe_head,
            .channel = safe_channel,
            .offset = safe_head * stride + safe_channel,
            .first_head = first_head,
            .inside = inside,
            .leads_head = inside && head_lane == 0,
            .first_slice = slice == 0,
            .last_slice = slice == slices - 1};
  }

  /// The sum over the lanes of this lane's head.
  __device__ float sum_head(float value) const {
    for (int distance = 1; distance < head_lanes; distance *= 2) value += __shfl_xor_sync(kAllLanes, value, distance);
    return value;
  }

 private:
  static int lanes_for(int count) { return std::min(kWarpSize, static_cast<int>(std::bit_ceil(unsigned(count)))); }
};

/// The sum over the lanes that lie a multiple of `spacing` apart within an aligned run of `extent` lanes.
__device__ inline float4 sum_lanes(float4 value, int spacing, int extent) {
  for (int distance = spacing; distance < extent; distance *= 2) {
    value = value + map(value, [=](float part) { return __shfl_xor_sync(kAllLanes, part, distance); });
  }
  return value;
}

/// Calls `function` with the group size as a compile-time constant.
template <int kGroup = 2, class Function>
void with_group(const Tiling& tiling, Function function) {
  if (tiling.group == kGroup) {
    function(std::integral_constant<int, kGroup>{});
  } else if constexpr (kGroup < kWarpSize) {
    with_group<2 * kGroup>(tiling, function);
  }
}

}  // namespace flashgat::cuda
