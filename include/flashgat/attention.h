// The attention operator: all of a layer but its dense projections. docs/kernels.md has the maths.
#pragma once

#include <cstdint>

#include "flashgat/graph.h"
#include "flashgat/rows.h"

namespace flashgat {

/// The operator's inputs, or their gradients. H is heads, C channels and D the edge width. Only `values` is required.
///
/// With `vector`, the score of an edge j -> i is GATv2's, vector . LeakyReLU(values[j] + targets[i] + edge). Without,
/// it is GAT's, LeakyReLU(source + target + edge), where each end's share is its scores if they are given, else its
/// vector times its row plus its bias, else zero.
template <class T>
struct AttentionOperands {
  T values = {};         ///< [sources, H * C]. Their precision is the one in which they are gathered.
  T targets = {};        ///< [targets, H * C]; by default the first rows of `values`.
  T vector = {};         ///< [H * C]
  T source_vector = {};  ///< [H * C]
  T target_vector = {};  ///< [H * C]
  T source_bias = {};    ///< [H]
  T target_bias = {};    ///< [H]
  T source_scores = {};  ///< [sources, H]
  T target_scores = {};  ///< [targets, H]
  T edge_features = {};  ///< [edges, D]. Without `edge_weight`, D is H and they are GAT's edge scores.
  T loop_features = {};  ///< [loops, D], in place of the fill.
  T edge_weight = {};    ///< [D, H * C]
  T edge_vector = {};    ///< [H * C], which GAT needs along with `edge_weight`.
  T residual = {};       ///< Shaped like the output, and added to it.
  T bias = {};           ///< One row of the output.
};

/// Dropout on the attention weights. Equal seeds give equal masks, on either device.
struct AttentionDropout {
  float rate = 0;
  std::uint64_t seed = 0;
  const std::uint64_t* seed_offset = nullptr;  ///< Optional, on the device: added to the seed when the work runs.
};

/// One forward pass. Results must not overlap inputs.
struct AttentionCall {
  int heads = 1;
  int channels = 1;
  AttentionOperands<ConstRows> inputs = {};
  Rows output = {};   ///< [targets, H * C], or [targets, C] with `average_heads`.
  Rows weights = {};  ///< Optional [graph.num_weights(), H], after dropout. Zero for a loop that was replaced.

  float slope = 0.2F;
  bool average_heads = false;
  int edge_width = 0;
  Fill fill = Fill::kMean;
  float fill_value = 0;  ///< For Fill::kConstant.
  AttentionDropout dropout = {};

  bool training = false;
  Memory saved = {};  ///< For training: where the call keeps what its backward pass needs.
};

struct AttentionCallGradients {
  ConstRows output = {};
  ConstRows weights = {};               ///< Optional.
  AttentionOperands<Rows> inputs = {};  ///< Those that are present are overwritten.
};

/// output[i] = the sum over the edges j -> i of softmax(score) * values[j], or zero where there is none.
void attend(Context& context, const Graph& graph, const AttentionCall& call);
/// Takes a training call that has run, with its inputs and `saved` unchanged, and leaves them so. Its results are not
/// read, and its residual may be left out.
void attend_backward(Context& context, const Graph& graph, const AttentionCall& call,
                     const AttentionCallGradients& gradients);

/// These read no memory, the graph's included, but depend on which views are present and how they are laid out.
MemoryNeeds attend_needs(Context& context, const Graph& graph, const AttentionCall& call);
MemoryNeeds attend_backward_needs(Context& context, const Graph& graph, const AttentionCall& call,
                                  const AttentionCallGradients& gradients);

}  // namespace flashgat
