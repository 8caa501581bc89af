#pragma once

#include "kernels/common/operations.h"
#include "kernels/cuda/dropout.cuh"
#include "kernels/cuda/stored.cuh"
#include "kernels/cuda/tiling.cuh"

namespace flashgat::cuda {

/// Scores a projected row as its tiles go by, a head's slices one after another.
class RowScorer {
 public:
  /// Run by the whole warp; `row` is negative where nothing may be stored.
  __device__ void add_tile(const Scoring& args, const Tiling& tiling, int row, const Column& column, float4 projected) {
    if (column.first_slice) source_dot_ = target_dot_ = 0;
    if (row >= 0 && column.inside) {
      source_dot_ += dot(projected, load_constant(args.source.vector + column.offset));
      if (args.target.vector != nullptr)
        target_dot_ += dot(projected, load_constant(args.target.vector + column.offset));
      if (args.values != nullptr) {
        store_rounded(args.precision, args.values, std::int64_t{row} * tiling.width + column.offset,
                      dropout_factors(args.dropout, row, tiling.width, 0, column.offset) * projected);
      }
    }
    if (!column.last_slice) return;
    write_score(args.source, tiling, row, column, source_dot_);
    write_score(args.target, tiling, row, column, target_dot_);
  }

 private:
  __device__ static void write_score(const ScoreSide& side, const Tiling& tiling, int row, const Column& column,
                                     float lane_dot) {
    const float score = tiling.sum_head(lane_dot);
    if (row < 0 || row >= side.num_nodes || !column.leads_head) return;
    const float bias = side.bias != nullptr ? __ldg(side.bias + column.head) : 0;
    *row_of(side.scores + column.head, row, tiling.score_stride) = score + bias;
  }

  float source_dot_ = 0;
  float target_dot_ = 0;
};

}  // namespace flashgat::cuda
