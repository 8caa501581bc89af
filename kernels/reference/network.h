// A stack of layers and its loss, in the same plain style as the layer that it is built on.
#pragma once

#include <vector>

#include "kernels/reference/layer.h"

namespace flashgat::reference {

struct Evaluation {
  Values logits;
  Values logit_gradients;
  double loss = 0;  ///< The mean negative log-likelihood of the nodes whose label is not negative.
  std::vector<LayerTensors<Sums>> gradients;
};

Evaluation evaluate(const std::vector<Layer>& layers, const Graph& graph, const Values& features,
                    const std::vector<int>& labels, const Values& edge_features = {});

}  // namespace flashgat::reference
