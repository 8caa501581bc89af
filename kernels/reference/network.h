// A stack of layers and its loss, in the same plain style as the attention that it is built on.
#pragma once

#include <vector>

#include "kernels/reference/attention.h"

namespace flashgat::reference {

/// A layer's tensors, shaped as PyG shapes them. A bias that is empty is absent.
template <class Array>
struct LayerTensors {
  Array weight;  ///< [heads * channels, inputs]
  Array source_vector;
  Array target_vector;
  Array source_bias;
  Array target_bias;
  Array bias;
};

struct Layer {
  std::size_t heads = 1;
  std::size_t channels = 1;
  double slope = 0.2;
  bool average_heads = false;
  bool elu = false;
  LayerTensors<Values> tensors;

  // Dropout's factors; empty for none.
  Values input_factors;  ///< [nodes, heads, inputs]
  Values value_factors;  ///< [nodes, heads, channels]
  Values edge_factors;   ///< [edges, heads]
};

struct Evaluation {
  Values logits;
  Values logit_gradients;
  double loss = 0;  ///< The mean negative log-likelihood of the nodes whose label is not negative.
  std::vector<LayerTensors<Sums>> gradients;
};

Evaluation evaluate(const std::vector<Layer>& layers, const Graph& graph, const Values& features,
                    const std::vector<int>& labels);

}  // namespace flashgat::reference
