// The parts of dense attention that are not matrix products, for one head. N x N matrices have a row for each target,
// and rows are padded to `pitch` with pairs that have no edge.
#pragma once

#include <cstdint>

#include "kernels/backend.h"

namespace flashgat::bench {

struct DenseHead {
  int num_nodes = 0;
  int pitch = 0;  ///< A multiple of 16.
  float slope = 0;
  const std::uint8_t* edge_counts = nullptr;  ///< [nodes, pitch]
  const float* source_scores = nullptr;       ///< [pitch]
  const float* target_scores = nullptr;       ///< [pitch]
  float* weights = nullptr;                   ///< [nodes, pitch]
  bool scores_in_weights = false;  ///< Whether the softmax finds its raw scores there, or adds them up itself.
};

/// pyGAT's tensor: pairs[i, j] = [values[i] || values[j]], and scores[i, j] = vector . pairs[i, j].
struct PairScores {
  int num_nodes = 0;
  int pitch = 0;
  HeadShape shape;
  const float* values = nullptr;  ///< The head's columns of [nodes, width].
  const float* target_vector = nullptr;
  const float* source_vector = nullptr;
  float* pairs = nullptr;  ///< [nodes, nodes, 2 * stride]
  float* scores = nullptr;
};

/// output[i * output_step] = input[i * input_step]
struct StridedCopy {
  int count;
  const float* input;
  int input_step;
  float* output;
  int output_step;
};

struct DenseSteps {
  void (*copy)(Backend&, const StridedCopy&);
  void (*score_pairs)(Backend&, const PairScores&);
  void (*softmax)(Backend&, const DenseHead&);
  /// Turns the weights' gradients into the raw scores', and sums each row of those.
  void (*softmax_backward)(Backend&, const DenseHead&, float* gradients, float* row_sums);
};

DenseSteps cpu_dense_steps();
DenseSteps cuda_dense_steps();

}  // namespace flashgat::bench
