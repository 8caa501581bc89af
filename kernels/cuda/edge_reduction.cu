#include "kernels/cuda/entries.cuh"
#include "kernels/cuda/reduce_rows.cuh"

namespace flashgat::cuda {
namespace {

/// The rows are narrow and of any stride, so a lane takes one column: it is tiled as a head of one channel.
struct EdgeReductionPass : DefaultPass {
  struct alignas(16) State {
    Tally tally;
    int started = 0;  // The empty tally depends on the reduction.
    int unused = 0;
  };
  using Row = int;
  static constexpr bool kHasId = true;

  EdgeReduction args;
  Tiling tiling;

  __device__ static bool is_masked() { return false; }
  __device__ static Row begin(int target, const Column& /*column*/) { return target; }

  __device__ Entry entry(int position, const Column& /*column*/) const {
    return {.column = __ldg(args.incoming.columns + position), .id = id_at(args.incoming.ids, position)};
  }

  __device__ void add(State& state, Row target, const Entries& edges, const Column& column) const {
    State elements[kLoadsInFlight];
#pragma unroll
    for (int i = 0; i < kLoadsInFlight; ++i) {
      if (edges[i].exists() && args.counts(edges[i].column, target))
        elements[i] = {args.element(edges[i].id, column.head), 1};
    }
#pragma unroll
    for (const State& element : elements) merge(state, element);
  }

  __device__ void merge(State& state, const State& other) const {
    if (state.started == 0) {
      state = other;
    } else if (other.started != 0) {
      state.tally.merge(args.fill, other.tally);
    }
  }

  __device__ void finish(int target, const Column& column, const State& state, Carry& /*carry*/) const {
    if (target >= 0 && column.inside)
      args.finish(target, column.head, state.started != 0 ? state.tally : Tally::empty(args.fill));
  }
};

}  // namespace

void CudaBackend::reduce_edges(const EdgeReduction& reduction) {
  reduce_rows(*this, reduction.incoming, EdgeReductionPass{{}, reduction, Tiling({reduction.width, 1})});
}

void CudaBackend::reduce_edges_backward(const EdgeReductionGradients& gradients) {
  for_each_entry(*this, gradients.forward.incoming, gradients.forward.width, gradients);
}

}  // namespace flashgat::cuda
