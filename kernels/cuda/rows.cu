// The operations on whole tables of rows.
#include "kernels/cuda/stored.cuh"
#include "kernels/cuda/sum_rows.cuh"

namespace flashgat::cuda {
namespace {

/// Each row gets a power of two of `lanes`.
__global__ void __launch_bounds__(kBlock) copy_rows_kernel(const __grid_constant__ RowCopy args, int lanes) {
  const std::int64_t row = thread_index() / lanes;
  if (row >= args.num_rows) return;
  const int width = args.shape.heads * args.to.head_stride;
  for (int at = static_cast<int>(threadIdx.x) % lanes; at < width; at += lanes) {
    const int head = at / args.to.head_stride;
    const int channel = at - head * args.to.head_stride;
    float value = 0;
    if (channel < args.shape.channels) {
      const std::int64_t from = row * args.from.row_stride + head * args.from.head_stride + channel;
      value = with_stored(args.from.precision, args.from.data,
                          [&](const auto* table) { return static_cast<float>(table[from]); });
    }
    with_stored(args.to.precision, args.to.data, [&]<class Stored>(Stored* table) {
      table[row * args.to.row_stride + at] = static_cast<Stored>(value);
    });
  }
}

/// Tiles the whole row as one head, so that a group of lanes can sum over it.
struct TransformedRows {
  RowTransform args;
  Tiling tiling;

  /// Run by the whole warp. Sums `term(x)` over the elements of the row that are not padding.
  template <class Term>
  __device__ float sum(int row, Term term) const {
    float total = 0;
    for (int slice = 0; slice < tiling.slices; ++slice) {
      const Column column = tiling.column(0, slice);
      if (!column.inside || column.offset >= args.shape.width()) continue;
      const float4 x = map(load(row_of(args.input + column.offset, row, args.shape.width())), term);
      const int real = args.shape.channels - column.offset % args.shape.stride();
      total += (real > 0 ? x.x : 0) + (real > 1 ? x.y : 0) + (real > 2 ? x.z : 0) + (real > 3 ? x.w : 0);
    }
    return tiling.sum_head(total);
  }

  __device__ RowMoments moments(int row) const {
    const auto count = static_cast<float>(args.shape.heads * args.shape.channels);
    const float mean = sum(row, [](float x) { return x; }) / count;
    return {mean, sum(row, [=](float x) { return (x - mean) * (x - mean); }) / count};
  }

  __device__ RowScaling scaling(int row) const {
    switch (args.normalisation) {
      case Normalisation::kUnitRow:
        return RowTransform::unit_scaling(sum(row, [](float x) { return fabsf(x); }));
      case Normalisation::kRow:
        return args.scaling(moments(row));
      case Normalisation::kTable:
        return args.scaling(args.moments[args.num_rows]);
      default:
        return {};
    }
  }
};

__global__ void __launch_bounds__(kBlock) row_moments_kernel(const __grid_constant__ TransformedRows rows) {
  for_each_row(rows.tiling, *rows.args.live_rows, [&](int row, bool exists) {
    const RowMoments moments = rows.moments(row);
    if (exists && rows.tiling.lane() == 0) rows.args.moments[row] = moments;
  });
}

/// One block.
__global__ void __launch_bounds__(kBlock) pool_moments_kernel(const __grid_constant__ RowTransform args) {
  __shared__ double means[kBlock];
  __shared__ double squares[kBlock];
  const int num_rows = *args.live_rows;
  PooledMoments pooled;
  for (int row = static_cast<int>(threadIdx.x); row < num_rows; row += kBlock) pooled.add(args.moments[row]);
  means[threadIdx.x] = pooled.means;
  squares[threadIdx.x] = pooled.squares;
  __syncthreads();
  if (threadIdx.x != 0) return;
  for (int thread = 1; thread < kBlock; ++thread)
    pooled = {pooled.means + means[thread], pooled.squares + squares[thread]};
  args.moments[args.num_rows] = pooled.over(num_rows);
}

__global__ void __launch_bounds__(kBlock) transform_rows_kernel(const __grid_constant__ TransformedRows rows) {
  const RowTransform& args = rows.args;
  for_each_row(rows.tiling, args.num_rows, [&](int row, bool exists) {
    // A row that does not exist stands in as the warp's first, which no other warp writes.
    const int first_row = __shfl_sync(kAllLanes, row, 0);
    const RowScaling scaling = rows.scaling(exists ? row : first_row);
    __syncwarp();
    for (int slice = 0; slice < rows.tiling.slices; ++slice) {
      const Column column = rows.tiling.column(0, slice);
      if (!exists || !column.inside || column.offset >= args.shape.width()) continue;
      const std::int64_t at = std::int64_t{row} * args.shape.width() + column.offset;
      float4 x = scaling.factor * (load(args.input + at) + splat(-scaling.mean));
      if (args.scale != nullptr) x = x * load_constant(args.scale + column.offset);
      if (args.shift != nullptr) x = x + load_constant(args.shift + column.offset);
      store(args.output + at, activate(args.activation, x));
    }
  });
}

__global__ void __launch_bounds__(kBlock)
    sum_columns_kernel(const __grid_constant__ ColumnSums args, const __grid_constant__ Tiling tiling,
                       GridSum<1> grid_sum) {
  const int head_tile = static_cast<int>(blockIdx.y);
  for (int slice = 0; slice < tiling.slices; ++slice) {
    const Column column = tiling.column(head_tile, slice);
    float4 sum[1] = {};
    for_each_row(tiling, args.num_rows, [&](int row, bool exists) {
      if (exists) sum[0] = sum[0] + load_constant(row_of(args.rows + column.offset, row, tiling.width));
    });
    if (grid_sum.total(sum, head_tile * tiling.slices + slice) && column.inside)
      store(args.sums + column.offset, args.adds ? load(args.sums + column.offset) + sum[0] : sum[0]);
  }
}

}  // namespace

void CudaBackend::copy_rows(const RowCopy& copy) {
  const int lanes = std::min(kBlock, static_cast<int>(std::bit_ceil<unsigned>(copy.shape.heads * copy.to.head_stride)));
  launch(*this, copy_rows_kernel, blocks_for(std::int64_t{copy.num_rows} * lanes), copy, lanes);
}

void CudaBackend::transform_rows(const RowTransform& transform) {
  const TransformedRows rows{transform, Tiling({1, transform.shape.width()})};
  const unsigned blocks = blocks_for(std::int64_t{transform.num_rows} * rows.tiling.group);
  if (transform.normalisation == Normalisation::kTable) {
    launch(*this, row_moments_kernel, blocks, rows);
    launch(*this, pool_moments_kernel, 1, transform);
  }
  launch(*this, transform_rows_kernel, blocks, rows);
}

void CudaBackend::sum_columns(const ColumnSums& sums) {
  const Tiling tiling(sums.shape);
  const GridSum<1> grid_sum(*this, tiling, sums.num_rows);
  launch(*this, sum_columns_kernel, grid_sum.grid(), sums, tiling, grid_sum);
}

}  // namespace flashgat::cuda
