#include "kernels/cuda/reduce_rows.cuh"
#include "kernels/cuda/scoring.cuh"

namespace flashgat::cuda {
namespace {

struct SparseProductPass : DefaultPass {
  struct State {
    float4 sum{};
  };
  using Row = TableColumn<float>;
  using Carry = RowScorer;
  static constexpr bool kHasFactor = true;

  SparseProduct args;
  Tiling tiling;

  __device__ bool is_masked() const { return args.mask.per_head; }
  __device__ Row begin(int /*row*/, const Column& column) const { return {args.dense + column.offset, tiling.width}; }

  __device__ Entry entry(int position, const Column& column) const {
    Entry entry{.column = __ldg(args.matrix.columns + position), .factor = __ldg(args.entries + position)};
    if (args.mask.kept == nullptr) return entry;
    const int id = id_at(args.matrix.ids, position);
    if (args.mask.per_head) {
      const std::uint8_t* kept = row_of(args.mask.kept, id, calls_for(tiling.heads));
      entry.keep = tile_keep_bits(tiling, column, [&](int call) { return unsigned{__ldg(kept + call)}; });
    } else if (args.mask.shared_bit(id) == 0) {
      entry.column = -1;
    }
    return entry;
  }

  __device__ static void add(State& state, const Row& dense, const Entries& entries, const Column& column) {
    float4 rows[kLoadsInFlight];
#pragma unroll
    for (int i = 0; i < kLoadsInFlight; ++i) {
      const bool counts = entries[i].exists() && entries[i].keeps(column);
      rows[i] = counts ? load_constant(dense[entries[i].column]) : splat(0);
    }
#pragma unroll
    for (int i = 0; i < kLoadsInFlight; ++i) add_scaled(state.sum, entries[i].factor, rows[i]);
  }

  __device__ static void merge(State& state, const State& other) { state.sum = state.sum + other.sum; }

  __device__ void finish(int row, const Column& column, const State& state, Carry& scorer) const {
    const float4 product = args.mask.scale * state.sum;
    if (row >= 0 && column.inside) store(row_of(args.product + column.offset, row, tiling.width), product);
    if (args.is_scored()) scorer.add_tile(args.scoring, tiling, row, column, product);
  }
};

}  // namespace

void CudaBackend::multiply_sparse(const SparseProduct& product) {
  reduce_rows(*this, product.matrix, SparseProductPass{{}, product, Tiling(product.shape)});
}

}  // namespace flashgat::cuda
