#include "kernels/reference/network.h"

#include <algorithm>
#include <span>
#include <utility>

namespace flashgat::reference {
namespace {

/// One layer's forward pass, which keeps all that its backward pass needs.
class LayerPass {
 public:
  LayerPass(const Layer& layer, const Graph& graph, Values input)
      : layer_(layer),
        input_(std::move(input)),
        nodes_(graph.num_targets),
        width_(layer.heads * layer.channels),
        inputs_(layer.tensors.weight.size() / width_),
        outputs_(layer.average_heads ? layer.channels : width_),
        head_share_(layer.average_heads ? 1.0 / static_cast<double>(layer.heads) : 1),
        projected_(nodes_ * width_),
        attention_{graph, layer.heads, layer.channels, layer.slope, {}, {}, {}, layer.edge_factors},
        output_(nodes_ * outputs_) {
    const LayerTensors<Values>& tensors = layer.tensors;
    for_each_product([&](std::size_t projected, std::size_t weight, std::size_t at, double factor) {
      projected_[projected] += factor * input_[at] * tensors.weight[weight];
    });
    attention_.source_scores = scores(tensors.source_vector, tensors.source_bias);
    attention_.target_scores = scores(tensors.target_vector, tensors.target_bias);
    for (std::size_t i = 0; i < projected_.size(); ++i)
      attention_.values.push_back(projected_[i] * factor_at(layer.value_factors, i));

    const Values heads = attend(attention_);
    for (std::size_t i = 0; i < heads.size(); ++i) output_[output_index(i)] += head_share_ * heads[i];
    for (std::size_t i = 0; i < output_.size(); ++i) {
      if (!tensors.bias.empty()) output_[i] += tensors.bias[i % outputs_];
      if (layer.elu && output_[i] < 0) output_[i] = std::expm1(output_[i]);
    }
  }

  const Values& output() const { return output_; }

  /// Takes the gradient of the output and returns that of the input.
  Values backward(Values gradient, LayerTensors<Sums>& sums) const {
    const LayerTensors<Values>& tensors = layer_.tensors;
    sums.bias.resize(tensors.bias.size());
    for (std::size_t i = 0; i < gradient.size(); ++i) {
      if (layer_.elu && output_[i] < 0) gradient[i] *= output_[i] + 1;
      if (!tensors.bias.empty()) sums.bias[i % outputs_].add(gradient[i]);
    }
    Values heads(projected_.size());
    for (std::size_t i = 0; i < heads.size(); ++i) heads[i] = head_share_ * gradient[output_index(i)];

    const AttentionGradients attention = attend_backward(attention_, heads);
    Values projected = attention.values;
    for (std::size_t i = 0; i < projected.size(); ++i) projected[i] *= factor_at(layer_.value_factors, i);
    sums.source_bias.resize(tensors.source_bias.size());
    sums.target_bias.resize(tensors.target_bias.size());
    scores_backward(attention.source_scores, tensors.source_vector, projected, sums.source_vector, sums.source_bias);
    scores_backward(attention.target_scores, tensors.target_vector, projected, sums.target_vector, sums.target_bias);

    Values input(input_.size());
    sums.weight.resize(tensors.weight.size());
    for_each_product([&](std::size_t output, std::size_t weight, std::size_t at, double factor) {
      sums.weight[weight].add(factor * input_[at] * projected[output]);
      input[at] += factor * tensors.weight[weight] * projected[output];
    });
    return input;
  }

 private:
  /// Calls `visit(projected, weight, input, dropout factor)` with the indices of each term of the projection.
  template <class Visit>
  void for_each_product(Visit visit) const {
    for (std::size_t i = 0; i < nodes_ * width_; ++i) {
      for (std::size_t k = 0; k < inputs_; ++k) {
        visit(i, i % width_ * inputs_ + k, i / width_ * inputs_ + k,
              factor_at(layer_.input_factors, i / layer_.channels * inputs_ + k));
      }
    }
  }

  std::size_t output_index(std::size_t head_element) const {
    return head_element / width_ * outputs_ + head_element % outputs_;
  }

  Values scores(const Values& vector, const Values& bias) const {
    Values result(nodes_ * layer_.heads);
    for (std::size_t i = 0; i < projected_.size(); ++i)
      result[i / layer_.channels] += projected_[i] * vector[i % width_];
    for (std::size_t i = 0; i < result.size() && !bias.empty(); ++i) result[i] += bias[i % layer_.heads];
    return result;
  }

  void scores_backward(const Sums& gradient, const Values& vector, Values& projected, Sums& vector_sums,
                       Sums& bias_sums) const {
    vector_sums.resize(width_);
    for (std::size_t i = 0; i < projected.size(); ++i) {
      projected[i] += gradient[i / layer_.channels].value * vector[i % width_];
      vector_sums[i % width_].add(projected_[i], gradient[i / layer_.channels]);
    }
    for (std::size_t i = 0; i < gradient.size() && !bias_sums.empty(); ++i)
      bias_sums[i % layer_.heads].add(1, gradient[i]);
  }

  const Layer& layer_;
  Values input_;
  std::size_t nodes_, width_, inputs_, outputs_;
  double head_share_;
  Values projected_;
  Attention attention_;
  Values output_;
};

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
                    const std::vector<int>& labels) {
  std::vector<LayerPass> passes;
  passes.reserve(layers.size());
  for (const Layer& layer : layers)
    passes.emplace_back(layer, graph, passes.empty() ? features : passes.back().output());

  Evaluation result{.logits = passes.back().output(), .gradients = std::vector<LayerTensors<Sums>>(layers.size())};
  Values gradient = result.logit_gradients = negative_log_likelihood(result.logits, labels, result.loss);
  for (std::size_t layer = layers.size(); layer-- > 0;)
    gradient = passes[layer].backward(gradient, result.gradients[layer]);
  return result;
}

}  // namespace flashgat::reference
