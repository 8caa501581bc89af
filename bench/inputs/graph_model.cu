#include "kernels/cuda/launch.cuh"

#include "bench/inputs/graph_model.h"

namespace flashgat::bench {
namespace {

__global__ void generate_kernel(GraphModel model, int* sources, int* targets) {
  const std::int64_t index = cuda::thread_index();
  if (index >= model.num_edges) return;
  const Edge edge = model.edge(index);
  sources[index] = edge.source;
  targets[index] = edge.target;
}

}  // namespace

void generate_on_device(Backend& backend, const GraphModel& model, int* sources, int* targets) {
  launch(dynamic_cast<cuda::CudaBackend&>(backend), generate_kernel, cuda::blocks_for(model.num_edges), model, sources,
         targets);
}

}  // namespace flashgat::bench
