#include <algorithm>

#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/quad.cuh"

namespace flashgat::cuda {
namespace {

__global__ void __launch_bounds__(kBlock) adam_kernel(AdamStep step) {
  if (step.state->phase != Phase::kRunning) return;
  const float step_size = step.step_size();
  const float root_correction = step.root_correction();
  for (std::int64_t at = 4 * thread_index(); at < step.count; at += 4 * thread_count()) {
    float4 parameter = load(step.parameters + at);
    float4 gradient = load_constant(step.gradients + at);
    add_scaled(gradient, step.weight_decay, parameter);
    float4 first = float{kAdamBeta1} * load(step.first_moments + at);
    float4 second = float{kAdamBeta2} * load(step.second_moments + at);
    add_scaled(first, float{1 - kAdamBeta1}, gradient);
    add_scaled(second, float{1 - kAdamBeta2}, gradient * gradient);
    const auto damping = [&](float moment) { return 1 / fmaf(sqrtf(moment), root_correction, kAdamEpsilon); };
    add_scaled(parameter, -step_size, first * map(second, damping));
    store(step.first_moments + at, first);
    store(step.second_moments + at, second);
    store(step.parameters + at, parameter);
  }
}

/// Each block reaches the verdict on its own copy of the state, and the last one to have read it writes it back.
__global__ void __launch_bounds__(kBlock) end_epoch_kernel(EpochEnd end, unsigned* arrivals) {
  __shared__ bool keep;
  if (threadIdx.x == 0) {
    TrainingState state = *end.state;
    const bool running = state.phase == Phase::kRunning;
    const int epoch = state.epochs;
    keep = running && state.advance(end.stopping);
    __threadfence();
    if (arrives_last(arrivals, gridDim.x) && running) {
      end.history[epoch % EpochEnd::kHistory] = state.current;
      *end.state = state;
    }
  }
  __syncthreads();
  if (!keep) return;
  for (std::int64_t at = 4 * thread_index(); at < end.count; at += 4 * thread_count()) {
    store(end.kept_parameters + at, load_constant(end.parameters + at));
  }
}

unsigned streaming_blocks(std::int64_t floats) {
  return std::clamp<unsigned>(blocks_for(floats / 4), 1, kMaxStreamingBlocks);
}

}  // namespace

void CudaBackend::adam(const AdamStep& step) { launch(*this, adam_kernel, streaming_blocks(step.count), step); }

void CudaBackend::end_epoch(const EpochEnd& end) {
  launch(*this, end_epoch_kernel, streaming_blocks(end.count), end, merge_space(0, 1).counters);
}

}  // namespace flashgat::cuda
