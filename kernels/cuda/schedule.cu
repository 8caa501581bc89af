// Cuts rows into tasks and orders them longest first, so that the tasks which share a warp are alike and the short
// ones fill the gaps at the end. It is a counting sort on integer atomics: the order within a bin varies from run to
// run, which changes no result, since a task's sums depend on its own entries alone.
#include <algorithm>
#include <bit>

#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/tiling.cuh"

namespace flashgat::cuda {
namespace {

constexpr int kBins = 64;

struct BinCounters {
  int sizes[kBins];
  int placed[kBins];
};
static_assert(sizeof(BinCounters) <= kPlanCounterBytes);

/// Short tasks share a bin if they take as many rounds of four loads.
FLASHGAT_HOST_DEVICE constexpr int bin_of(int length) {
  return kBins - 1 - (length <= 128 ? ceil_div(length, 4) : 32 + ceil_div(length - 128, 64));
}
static_assert(bin_of(kMaxChunk) >= 0);

/// One thread's row, with the places of its tasks among the block's.
struct RankedRow {
  int row = -1;
  int num_full = 0;  ///< All tasks but the last.
  int full_rank = 0;
  int last_bin = 0;
  int last_rank = 0;
};

/// Called by the whole block. Leaves the block's count of each bin in `sizes`.
__device__ RankedRow rank_row(const Scheduling& args, int (&sizes)[kBins]) {
  const Csr& matrix = args.matrix;
  if (threadIdx.x < kBins) sizes[threadIdx.x] = 0;
  __syncthreads();
  RankedRow ranked;
  if (thread_index() < (args.live_rows != nullptr ? *args.live_rows : matrix.num_rows)) {
    ranked.row = static_cast<int>(thread_index());
    const RowCut cut(matrix.offsets, ranked.row, matrix.chunk);
    ranked.num_full = cut.num_tasks() - 1;
    if (ranked.num_full != 0) ranked.full_rank = atomicAdd(&sizes[bin_of(matrix.chunk)], ranked.num_full);
    ranked.last_bin = bin_of(cut.last_length());
    ranked.last_rank = atomicAdd(&sizes[ranked.last_bin], 1);
  }
  __syncthreads();
  return ranked;
}

__global__ void count_tasks_kernel(const __grid_constant__ Scheduling args, BinCounters* counters) {
  __shared__ int sizes[kBins];
  rank_row(args, sizes);
  if (thread_index() == 0) args.counts->num_slots = 0;
  if (threadIdx.x < kBins && sizes[threadIdx.x] != 0) atomicAdd(&counters->sizes[threadIdx.x], sizes[threadIdx.x]);
}

__global__ void place_tasks_kernel(const __grid_constant__ Scheduling args, BinCounters* counters) {
  __shared__ int sizes[kBins];
  __shared__ int totals[kBins];
  __shared__ int starts[kBins + 1];  // Of this block's tasks in each bin, and then of the spare tasks.
  const Csr& matrix = args.matrix;
  const int thread = static_cast<int>(threadIdx.x);
  if (thread < kBins) totals[thread] = counters->sizes[thread];
  const RankedRow ranked = rank_row(args, sizes);
  if (thread <= kBins) {
    int start = thread < kBins && sizes[thread] != 0 ? atomicAdd(&counters->placed[thread], sizes[thread]) : 0;
    for (int bin = 0; bin < thread; ++bin) start += totals[bin];
    starts[thread] = start;
  }
  __syncthreads();

  const int first_slot = ranked.num_full != 0 ? atomicAdd(&args.counts->num_slots, ranked.num_full + 1) : 0;
  if (ranked.row >= 0) {
    args.tasks[starts[ranked.last_bin] + ranked.last_rank] =
        RowCut(matrix.offsets, ranked.row, matrix.chunk).task(ranked.num_full, first_slot);
  }
  // A hub has thousands of full tasks, so the whole warp writes those of each split row.
  for (unsigned split = __ballot_sync(kAllLanes, static_cast<int>(ranked.num_full != 0)); split != 0;
       split &= split - 1) {
    const auto from_owner = [&](int value) {
      return __shfl_sync(kAllLanes, value, __ffs(static_cast<int>(split)) - 1);
    };
    const RowCut cut(matrix.offsets, from_owner(ranked.row), matrix.chunk);
    Task* tasks = args.tasks + starts[bin_of(matrix.chunk)] + from_owner(ranked.full_rank);
    const int slot = from_owner(first_slot);
    for (int index = thread % kWarpSize; index < cut.num_tasks() - 1; index += kWarpSize)
      tasks[index] = cut.task(index, slot);
  }

  for (std::int64_t at = starts[kBins] + thread_index(); at < matrix.num_tasks; at += thread_count())
    args.tasks[at] = Task{};
  if (thread_index() == 0) args.counts->num_tasks = starts[kBins];
}

}  // namespace

int CudaBackend::chunk_for(int num_rows, int num_entries) const {
  const int mean_row = std::min(num_entries / std::max(num_rows, 1), kMaxTypicalRow);
  const int typical_row = std::min(mean_row + ceil_div(mean_row, 4), kMaxTypicalRow);
  const int wanted = std::clamp(std::max(ceil_div(num_entries, kTargetChunks), typical_row), kMinChunk, kMaxChunk);
  return static_cast<int>(std::bit_ceil(static_cast<unsigned>(wanted)));
}

int CudaBackend::most_chunks(int num_entries) const {
  return std::max(std::min(num_entries / kMinChunk, kTargetChunks), num_entries / kMaxChunk);
}

void CudaBackend::cut_rows(const Scheduling& scheduling) {
  auto* counters = static_cast<BinCounters*>(scheduling.scratch);
  const unsigned blocks = blocks_for(std::max(scheduling.matrix.num_rows, 1));
  clear(counters, 1);
  launch(*this, count_tasks_kernel, blocks, scheduling, counters);
  launch(*this, place_tasks_kernel, blocks, scheduling, counters);
}

}  // namespace flashgat::cuda
