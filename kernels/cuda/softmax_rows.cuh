// The part of a forward pass that does not depend on how edges are scored: the running softmax, and finishing a row.
#pragma once

#include <cfloat>
#include <type_traits>

#include "kernels/cuda/attention.cuh"
#include "kernels/cuda/dropout.cuh"
#include "kernels/cuda/reduce_rows.cuh"

namespace flashgat::cuda {

/// Sums of exp(score - maximum), alone and times the kept values.
struct SoftmaxState {
  float maximum = -FLT_MAX;  // Finite, so that an empty state rescales like any other.
  float sum = 0;
  float sloped_sum = 0;  // Over the edges on LeakyReLU's sloped side.
  float unused = 0;
  float4 values{};
};

struct SlopedSoftmaxState : SoftmaxState {
  float4 sloped_values{};
};

/// How much of the tape a pass can write.
enum class Taping : std::uint8_t { kNone, kOptional, kWithSlopeTerms };

template <Taping kTaping>
struct SoftmaxRows : DefaultPass {
  static constexpr bool kSloped = kTaping == Taping::kWithSlopeTerms;
  using State = std::conditional_t<kSloped, SlopedSoftmaxState, SoftmaxState>;
  using Carry = float4;  // The sum of the heads so far.
  static constexpr bool kHeadsInnermost = true;

  Attention args;
  Tiling tiling;

  explicit SoftmaxRows(const Attention& attention) : args(attention), tiling(attention.shape) {}

  __device__ bool is_masked() const { return args.dropout.enabled(); }

  __device__ float target_score(int target, const Column& column) const {
    return __ldg(row_of(args.target_scores + column.head, target, tiling.score_stride));
  }

  /// The functions take the index of an edge. `is_positive` is about LeakyReLU's input.
  template <class Score, class IsPositive, class Values>
  __device__ static void add_scored(State& state, const Entries& edges, const Column& column, Score score,
                                    IsPositive is_positive, Values values) {
    float scores[kLoadsInFlight];
    float maximum = state.maximum;
#pragma unroll
    for (int i = 0; i < kLoadsInFlight; ++i) {
      scores[i] = edges[i].exists() ? score(i) : -INFINITY;
      maximum = fmaxf(maximum, scores[i]);
    }
    raise_maximum(state, maximum);
#pragma unroll
    for (int i = 0; i < kLoadsInFlight; ++i) {
      const float weight = __expf(scores[i] - maximum);
      const float kept = edges[i].keeps(column) ? weight : 0;
      state.sum += weight;
      add_scaled(state.values, kept, values(i));
      if constexpr (kSloped) {
        state.sloped_sum += is_positive(i) ? 0 : weight;
        add_scaled(state.sloped_values, is_positive(i) ? 0 : kept, values(i));
      }
    }
  }

  __device__ static void merge(State& state, const State& other) {
    raise_maximum(state, fmaxf(state.maximum, other.maximum));
    const float factor = __expf(other.maximum - state.maximum);
    state.sum += factor * other.sum;
    add_scaled(state.values, factor, other.values);
    if constexpr (kSloped) {
      state.sloped_sum += factor * other.sloped_sum;
      add_scaled(state.sloped_values, factor, other.sloped_values);
    }
  }

  __device__ void finish(int target, const Column& column, const State& state, Carry& head_sum) const {
    const bool stores = target >= 0 && column.inside;
    const float inverse_sum = state.sum > 0 ? __fdividef(1, state.sum) : 0;
    const float4 output = inverse_sum * args.dropout.scale * state.values;
    if constexpr (kTaping != Taping::kNone) {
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

 private:
  __device__ static void raise_maximum(State& state, float maximum) {
    const float factor = __expf(state.maximum - maximum);
    state.maximum = maximum;
    state.sum *= factor;
    state.values = factor * state.values;
    if constexpr (kSloped) {
      state.sloped_sum *= factor;
      state.sloped_values = factor * state.sloped_values;
    }
  }

  __device__ void write_tape(int target, const Column& column, const State& state, float inverse_sum,
                             float4 output) const {
    const AttentionTape& tape = args.tape;
    if (kSloped || tape.head_outputs != nullptr)
      store(row_of(tape.head_outputs + column.offset, target, tiling.width), output);
    if constexpr (kSloped) {
      float4 slope_term = args.dropout.scale * state.sloped_values;
      add_scaled(slope_term, -state.sloped_sum, output);
      store(row_of(tape.slope_terms + column.offset, target, tiling.width),
            (args.slope - 1) * inverse_sum * slope_term);
    }
    if (column.leads_head && column.first_slice && (kSloped || tape.statistics != nullptr)) {
      *target_record(tape, tiling, target, column.head) = {kSloped ? target_score(target, column) : 0, state.maximum,
                                                           inverse_sum, 0};
    }
  }

  __device__ void write_output(int target, int width, int offset, float4 value) const {
    const Epilogue& epilogue = args.epilogue;
    if (epilogue.residual != nullptr) value = value + load_constant(row_of(epilogue.residual + offset, target, width));
    if (epilogue.bias != nullptr) value = value + load_constant(epilogue.bias + offset);
    store_dropped(epilogue.dropout, args.output, target, width, offset, activate(epilogue.activation, value));
  }
};

}  // namespace flashgat::cuda
