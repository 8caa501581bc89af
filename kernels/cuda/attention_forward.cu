// Scores, softmax, dropout and aggregation in one gather over each target's incoming edges.
#include <cfloat>
#include <type_traits>

#include "kernels/cuda/attention.cuh"
#include "kernels/cuda/dropout.cuh"
#include "kernels/cuda/reduce_rows.cuh"

namespace flashgat::cuda {
namespace {

/// Sums of exp(score - maximum), alone and times the kept values.
struct SoftmaxState {
  float maximum = -FLT_MAX;  // Finite, so that an empty state rescales like any other.
  float sum = 0;
  float sloped_sum = 0;  // Over the edges on LeakyReLU's sloped side.
  float unused = 0;
  float4 values{};
};

struct TrainingSoftmaxState : SoftmaxState {
  float4 sloped_values{};
};

template <class Stored, bool kTraining>
struct AttentionForward {
  using State = std::conditional_t<kTraining, TrainingSoftmaxState, SoftmaxState>;
  struct Row {
    float target_score;
    TableColumn<float> source_scores;
    TableColumn<Stored> values;
  };
  using Carry = float4;  // The sum of the heads so far.
  static constexpr bool kHeadsInnermost = true;
  static constexpr bool kHasFactor = false;

  Attention args;
  Tiling tiling;

  __device__ bool is_masked() const { return args.dropout.enabled(); }

  __device__ float target_score(int target, const Column& column) const {
    return __ldg(row_of(args.target_scores + column.head, target, tiling.score_stride));
  }

  __device__ Row begin(int target, const Column& column) const {
    return {target_score(target, column),
            {args.source_scores + column.head, tiling.score_stride},
            {static_cast<const Stored*>(args.values) + column.offset, tiling.width}};
  }

  __device__ Entry entry(int position, const Column& column) const {
    return edge_entry(args.incoming, args.dropout, tiling, position, column);
  }

  __device__ void add(State& state, const Row& row, const Entries& edges, const Column& column) const {
    StoredQuad<Stored> values[kLoadsInFlight];
    float raw[kLoadsInFlight];
#pragma unroll
    for (int i = 0; i < kLoadsInFlight; ++i) {
      const int source = edges[i].column;
      raw[i] = edges[i].exists() ? __ldg(row.source_scores[source]) : 0;
      if (edges[i].exists()) values[i] = StoredQuad<Stored>::load(row.values[source]);
    }
    float scores[kLoadsInFlight];
    float maximum = state.maximum;
#pragma unroll
    for (int i = 0; i < kLoadsInFlight; ++i) {
      raw[i] += row.target_score;
      // Rounded here, not fused into the subtraction below, so that the largest score gets a weight of exactly 1.
      scores[i] = edges[i].exists() ? __fmul_rn(raw[i], leaky_relu_slope(raw[i], args.slope)) : -INFINITY;
      maximum = fmaxf(maximum, scores[i]);
    }
    raise_maximum(state, maximum);
#pragma unroll
    for (int i = 0; i < kLoadsInFlight; ++i) {
      const float weight = __expf(scores[i] - maximum);
      const float kept = edges[i].keeps(column) ? weight : 0;
      state.sum += weight;
      add_scaled(state.values, kept, values[i].value());
      if constexpr (kTraining) {
        state.sloped_sum += raw[i] > 0 ? 0 : weight;
        add_scaled(state.sloped_values, raw[i] > 0 ? 0 : kept, values[i].value());
      }
    }
  }

  __device__ static void merge(State& state, const State& other) {
    raise_maximum(state, fmaxf(state.maximum, other.maximum));
    const float factor = __expf(other.maximum - state.maximum);
    state.sum += factor * other.sum;
    add_scaled(state.values, factor, other.values);
    if constexpr (kTraining) {
      state.sloped_sum += factor * other.sloped_sum;
      add_scaled(state.sloped_values, factor, other.sloped_values);
    }
  }

  __device__ void finish(int target, const Column& column, const State& state, Carry& head_sum) const {
    const bool stores = target >= 0 && column.inside;
    const float inverse_sum = state.sum > 0 ? __fdividef(1, state.sum) : 0;
    const float4 output = inverse_sum * args.dropout.scale * state.values;
    if constexpr (kTraining) {
      if (stores) write_tape(target, column, state, inverse_sum, output);
    }
    if (!args.epilogue.average_heads) {
      if (stores) write_output(target, tiling.width, column.offset, output);
      return;
    }
    if (column.first_head == 0) head_sum = splat(0);
    if (column.inside) head_sum = head_sum + output;
    if (column.first_head + tiling.tile_heads < tiling.heads) return;
    const float4 mean = 1.0F / static_cast<float>(tiling.heads) * sum_lanes(head_sum, tiling.head_lanes, tiling.group);
    if (stores && column.head == column.first_head) write_output(target, tiling.stride, column.channel, mean);
  }

  __device__ static void raise_maximum(State& state, float maximum) {
    const float factor = __expf(state.maximum - maximum);
    state.maximum = maximum;
    state.sum *= factor;
    state.values = factor * state.values;
    if constexpr (kTraining) {
      state.sloped_sum *= factor;
      state.sloped_values = factor * state.sloped_values;
    }
  }

  __device__ void write_tape(int target, const Column& column, const State& state, float inverse_sum,
                             float4 output) const {
    float4 slope_term = args.dropout.scale * state.sloped_values;
    add_scaled(slope_term, -state.sloped_sum, output);
    store(row_of(args.tape.head_outputs + column.offset, target, tiling.width), output);
    store(row_of(args.tape.slope_terms + column.offset, target, tiling.width),
          (args.slope - 1) * inverse_sum * slope_term);
    if (column.leads_head && column.first_slice) {
      *target_record(args.tape, tiling, target, column.head) = {target_score(target, column), state.maximum,
                                                                inverse_sum, 0};
    }
  }

  __device__ void write_output(int target, int width, int offset, float4 value) const {
    const Epilogue& epilogue = args.epilogue;
    if (epilogue.bias != nullptr) value = value + load_constant(epilogue.bias + offset);
    if (epilogue.activation == Activation::kElu) value = map(value, [](float x) { return x > 0 ? x : expm1f(x); });
    store_dropped(epilogue.dropout, args.output, target, width, offset, value);
  }
};

template <class Stored>
void attend_as(CudaBackend& backend, const Attention& attention) {
  const Tiling tiling(attention.shape);
  if (attention.is_training()) {
    reduce_rows(backend, attention.incoming, AttentionForward<Stored, true>{attention, tiling});
  } else {
    reduce_rows(backend, attention.incoming, AttentionForward<Stored, false>{attention, tiling});
  }
}

}  // namespace

void CudaBackend::attend(const Attention& attention) {
  switch (attention.precision) {
    case Precision::kFloat32:
      return attend_as<float>(*this, attention);
    case Precision::kBfloat16:
      return attend_as<__nv_bfloat16>(*this, attention);
    case Precision::kFloat16:
      return attend_as<__half>(*this, attention);
  }
}

}  // namespace flashgat::cuda
