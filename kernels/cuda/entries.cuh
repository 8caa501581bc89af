#pragma once

#include "kernels/common/csr.h"
#include "kernels/cuda/launch.cuh"

namespace flashgat::cuda {

template <class Visit>
__global__ void __launch_bounds__(kBlock)
    for_each_entry_kernel(const __grid_constant__ Csr csr, int width, const __grid_constant__ Visit visit) {
  const std::int64_t index = thread_index() / kWarpSize;
  if (index >= csr.num_tasks) return;
  const Task task = csr.tasks[index];
  for (int at = static_cast<int>(threadIdx.x % kWarpSize); at < (task.end - task.begin) * width; at += kWarpSize)
    visit(task.row, task.begin + at / width, at % width);
}

/// Calls `visit(row, position, column)` for each entry and each column below `width`, with a warp for each task.
template <class Visit>
void for_each_entry(CudaBackend& backend, const Csr& csr, int width, const Visit& visit) {
  launch(backend, for_each_entry_kernel<Visit>, blocks_for(std::int64_t{csr.num_tasks} * kWarpSize), csr, width, visit);
}

}  // namespace flashgat::cuda
