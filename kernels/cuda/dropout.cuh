#pragma once

#include "kernels/common/dropout.h"
#include "kernels/cuda/quad.cuh"

namespace flashgat::cuda {

/// The factors, 0 or the scale, on the quad at `offset` of copy `mask` of a row of `width` floats.
__device__ inline float4 dropout_factors(const RowDropout& dropout, int row, int width, int mask, int offset) {
  const Dropout& draws = dropout.draws;
  if (!draws.enabled()) return splat(1);
  const int call = mask * calls_for(width) + offset / Dropout::kDrawsPerCall;
  const unsigned bits = draws.keep_bits(*draws.clock, id_at(dropout.node_ids, row), call) >> (offset & 4);
  const auto factor = [&](unsigned bit) { return (bits & bit) != 0 ? draws.scale : 0.0F; };
  return {factor(1), factor(2), factor(4), factor(8)};
}

/// Stores a quad in each copy of its row, under that copy's mask.
__device__ inline void store_dropped(const RowDropout& dropout, float* table, int row, int width, int offset,
                                     float4 value) {
  float* copies = row_of(table, row, dropout.masks * width) + offset;
#pragma unroll 1
  for (int mask = 0; mask < dropout.masks; ++mask) {
    store(row_of(copies, mask, width), dropout_factors(dropout, row, width, mask, offset) * value);
  }
}

}  // namespace flashgat::cuda
