#include <cfloat>
#include <cub/block/block_reduce.cuh>

#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/quad.cuh"

#include "bench/baselines/dense_steps.h"

namespace flashgat::bench {
namespace {

using namespace flashgat::cuda;

template <class Operation>
__device__ float reduce_block(float value, Operation operation) {
  using Reduce = cub::BlockReduce<float, kBlock>;
  __shared__ Reduce::TempStorage storage;
  __shared__ float result;
  __syncthreads();
  value = Reduce(storage).Reduce(value, operation);
  if (threadIdx.x == 0) result = value;
  __syncthreads();
  return result;
}

__device__ float sum_block(float value) { return reduce_block(value, ::cuda::std::plus<>()); }

/// A block takes a row, and calls `visit(at)` with each of this thread's quads.
template <class Visit>
__device__ void for_each_quad(const DenseHead& head, Visit visit) {
  const std::int64_t first = std::int64_t{blockIdx.x} * head.pitch;
  for (int column = 4 * static_cast<int>(threadIdx.x); column < head.pitch; column += 4 * kBlock)
    visit(first + column, column);
}

__device__ float4 broadcast_scores(const DenseHead& head, int column) {
  return load_constant(head.source_scores + column) + splat(head.target_scores[blockIdx.x]);
}

__device__ float4 edge_counts(const DenseHead& head, std::int64_t at) {
  const uchar4 counts = *reinterpret_cast<const uchar4*>(head.edge_counts + at);
  return make_float4(counts.x, counts.y, counts.z, counts.w);
}

__global__ void softmax_kernel(DenseHead head) {
  const auto scores = [&](std::int64_t at, int column) {
    const float4 raw = head.scores_in_weights ? load(head.weights + at) : broadcast_scores(head, column);
    return map(raw, [&](float x) { return x > 0 ? x : head.slope * x; }) +
           map(edge_counts(head, at), [](float count) { return count > 0 ? 0 : -INFINITY; });
  };
  float maximum = -FLT_MAX;
  for_each_quad(head, [&](std::int64_t at, int column) {
    const float4 quad = scores(at, column);
    maximum = fmaxf(maximum, fmaxf(fmaxf(quad.x, quad.y), fmaxf(quad.z, quad.w)));
  });
  maximum = reduce_block(maximum, ::cuda::maximum<>());
  const auto weights = [&](std::int64_t at, int column) {
    return edge_counts(head, at) * map(scores(at, column), [&](float score) { return __expf(score - maximum); });
  };
  float sum = 0;
  for_each_quad(head, [&](std::int64_t at, int column) { sum += dot(weights(at, column), splat(1)); });
  const float inverse = 1 / sum_block(sum);
  for_each_quad(head, [&](std::int64_t at, int column) { store(head.weights + at, inverse * weights(at, column)); });
}

__global__ void softmax_backward_kernel(DenseHead head, float* gradients, float* row_sums) {
  float mean = 0;
  for_each_quad(head,
                [&](std::int64_t at, int /*column*/) { mean += dot(load(head.weights + at), load(gradients + at)); });
  mean = sum_block(mean);
  float sum = 0;
  for_each_quad(head, [&](std::int64_t at, int column) {
    const float4 slopes = map(broadcast_scores(head, column), [&](float raw) { return raw > 0 ? 1 : head.slope; });
    const float4 gradient = slopes * load(head.weights + at) * (load(gradients + at) + splat(-mean));
    store(gradients + at, gradient);
    sum += dot(gradient, splat(1));
  });
  sum = sum_block(sum);
  if (threadIdx.x == 0) row_sums[blockIdx.x] = sum;
}

__global__ void concatenate_kernel(PairScores args) {
  const int stride = args.shape.stride();
  const int target = static_cast<int>(blockIdx.x);
  float* row = args.pairs + std::int64_t{target} * args.num_nodes * 2 * stride;
  for (int at = 4 * static_cast<int>(threadIdx.x); at < args.num_nodes * 2 * stride; at += 4 * kBlock) {
    const int half = at / stride;
    store(row + at,
          load_constant(row_of(args.values, half % 2 == 0 ? target : half / 2, args.shape.width()) + at % stride));
  }
}

__global__ void pair_dots_kernel(PairScores args) {
  const int stride = args.shape.stride();
  for (int source = static_cast<int>(threadIdx.x); source < args.num_nodes; source += kBlock) {
    const float* pair = args.pairs + (std::int64_t{blockIdx.x} * args.num_nodes + source) * 2 * stride;
    float score = 0;
    for (int at = 0; at < stride; at += 4) {
      score += dot(load_constant(pair + at), load_constant(args.target_vector + at)) +
               dot(load_constant(pair + stride + at), load_constant(args.source_vector + at));
    }
    args.scores[std::int64_t{blockIdx.x} * args.pitch + source] = score;
  }
}

__global__ void copy_kernel(StridedCopy args) {
  const std::int64_t index = thread_index();
  if (index < args.count) args.output[index * args.output_step] = args.input[index * args.input_step];
}

const CudaBackend& as_cuda(Backend& backend) { return dynamic_cast<CudaBackend&>(backend); }

void copy(Backend& backend, const StridedCopy& args) {
  launch(as_cuda(backend), copy_kernel, blocks_for(args.count), args);
}

void score_pairs(Backend& backend, const PairScores& args) {
  launch(as_cuda(backend), concatenate_kernel, args.num_nodes, args);
  launch(as_cuda(backend), pair_dots_kernel, args.num_nodes, args);
}

void softmax(Backend& backend, const DenseHead& head) {
  launch(as_cuda(backend), softmax_kernel, head.num_nodes, head);
}

void softmax_backward(Backend& backend, const DenseHead& head, float* gradients, float* row_sums) {
  launch(as_cuda(backend), softmax_backward_kernel, head.num_nodes, head, gradients, row_sums);
}

}  // namespace

DenseSteps cuda_dense_steps() { return {copy, score_pairs, softmax, softmax_backward}; }

}  // namespace flashgat::bench
