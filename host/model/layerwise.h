#pragma once

#include <span>

#include "host/model/network.h"

namespace flashgat {

/// Exact inference for a graph that does not fit the device. Each layer runs on all the nodes that need it, a block of
/// them at a time, and its results wait in host memory for the next.
class Layerwise {
 public:
  /// All but `max_targets`, which optionally bounds a block further, must outlive it.
  Layerwise(Compute compute, const PreparedGraph& graph, const ParameterLayout& layout, Precision precision,
            int max_targets = 0);

  /// Padded rows for `nodes`, which are distinct: of the output, and optionally of the last layer's input.
  Matrix run(const float* parameters, std::span<const int> nodes, Matrix* embeddings = nullptr);

  /// The device memory of the largest block.
  static std::size_t block_bytes(Backend& backend, const PreparedGraph& graph, const ParameterLayout& layout,
                                 Precision precision);

 private:
  /// The result, like `inputs`, has a row for every node of the graph.
  Matrix run_layer(const float* parameters, int layer, const Matrix& inputs, std::span<const int> targets);
  std::vector<int> with_sources(std::span<const int> targets) const;

  Compute compute_;
  const PreparedGraph& graph_;
  const ParameterLayout& layout_;
  Precision precision_;
  int max_targets_;
  Sampler sampler_;
};

}  // namespace flashgat
