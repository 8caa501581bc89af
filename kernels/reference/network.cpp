#include "kernels/reference/network.h"

#include <algorithm>
#include <span>
#include <utility>

namespace flashgat::reference {
namespace {

/// Returns the gradient of the logits.
Values negative_log_likelihood(const Values& logits, const std::vector<int>& labels, double& loss) {
  const std::size_t classes = logits.size() / labels.size();
  const auto count = static_cast<double>(std::ranges::count_if(labels, [](int label) { return label >= 0; }));
  Values gradient(logits.size());
  for (std::size_t node = 0; node < labels.size(); ++node) {
    if (labels[node] < 0) continue;
    const auto row = std::span(logits).subspan(node * classes, classes);
    const double maximum = std::ranges::max(row);
    double sum = 0;
    for (const double logit : row) sum += std::exp(logit - maximum);
    loss += (maximum + std::log(sum) - row[labels[node]]) / count;
    for (std::size_t c = 0; c < classes; ++c) {
      gradient[node * classes + c] =
          (std::exp(row[c] - maximum) / sum - (std::cmp_equal(c, labels[node]) ? 1 : 0)) / count;
    }
  }
  return gradient;
}

}  // namespace

Evaluation evaluate(const std::vector<Layer>& layers, const Graph& graph, const Values& features,
                    const std::vector<int>& labels, const Values& edge_features) {
  std::vector<LayerPass> passes;
  passes.reserve(layers.size());
  for (const Layer& layer : layers)
    passes.emplace_back(layer, graph,
                        LayerInputs<Values>{passes.empty() ? features : passes.back().output(), {}, edge_features});

  Evaluation result{.logits = passes.back().output(), .gradients = std::vector<LayerTensors<Sums>>(layers.size())};
  Values gradient = result.logit_gradients = negative_log_likelihood(result.logits, labels, result.loss);
  for (std::size_t layer = layers.size(); layer-- > 0;)
    gradient = values_of(passes[layer].backward(gradient, {}, result.gradients[layer]).features);
  return result;
}

}  // namespace flashgat::reference
