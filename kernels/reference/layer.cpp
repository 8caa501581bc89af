#include "kernels/reference/layer.h"

#include <algorithm>
#include <utility>

namespace flashgat::reference {
namespace {

template <class Array>
Array transposed(const Array& matrix, std::size_t rows) {
  Array result(matrix.size());
  for (std::size_t i = 0; i < matrix.size(); ++i) {
    const std::size_t columns = matrix.size() / rows;
    result[i % columns * rows + i / columns] = matrix[i];
  }
  return result;
}

}  // namespace

/// Calls `visit(result, weight, input, dropout factor)` with the indices of each term of a projection.
template <class Visit>
void LayerPass::for_each_product(std::size_t rows, std::size_t outputs, std::size_t inputs, Visit visit) const {
  for (std::size_t i = 0; i < rows * outputs; ++i) {
    const std::size_t mask = i / outputs * layer_.heads + i % outputs / layer_.channels;
    for (std::size_t k = 0; k < inputs; ++k)
      visit(i, i % outputs * inputs + k, i / outputs * inputs + k, factor_at(layer_.input_factors, mask * inputs + k));
  }
}

Values LayerPass::project(const Values& input, std::size_t rows, const Values& weight, const Values& bias,
                          std::size_t outputs) const {
  Values result(weight.empty() ? 0 : rows * outputs);
  for_each_product(rows, outputs, weight.size() / outputs,
                   [&](std::size_t to, std::size_t by, std::size_t from, double factor) {
                     result[to] += factor * input[from] * weight[by];
                   });
  for (std::size_t i = 0; i < result.size(); ++i) result[i] += term_at(bias, i % outputs);
  return result;
}

void LayerPass::project_backward(const Sums& gradient, const Values& input, const Values& weight, std::size_t outputs,
                                 Sums& input_sums, Sums& weight_sums, Sums& bias_sums) const {
  for_each_product(gradient.size() / outputs, outputs, weight.size() / outputs,
                   [&](std::size_t to, std::size_t by, std::size_t from, double factor) {
                     weight_sums[by].add(factor * input[from], gradient[to]);
                     input_sums[from].add(factor * weight[by], gradient[to]);
                   });
  for (std::size_t i = 0; i < gradient.size() && !bias_sums.empty(); ++i) bias_sums[i % outputs].add(1, gradient[i]);
}

Operator LayerPass::operator_for(const Graph& graph) const {
  const LayerTensors<Values>& tensors = layer_.tensors;
  Operator result{graph,
                  layer_.self_loops,
                  layer_.heads,
                  layer_.channels,
                  layer_.slope,
                  layer_.average_heads,
                  tensors.edge_weight.size() / width_,
                  layer_.fill,
                  layer_.fill_value,
                  {},
                  layer_.value_factors,
                  layer_.edge_factors};
  auto& inputs = result.inputs;
  inputs.values = project(inputs_.features, graph.num_sources, tensors.weight, tensors.weight_bias, width_);
  (tensors.target_vector.empty() ? inputs.vector : inputs.source_vector) = tensors.source_vector;
  inputs.source_bias = tensors.source_bias;
  inputs.edge_features = inputs_.edge_features;
  inputs.edge_weight = transposed(tensors.edge_weight, width_);
  inputs.edge_vector = tensors.edge_vector;
  inputs.bias = tensors.bias;
  if (layer_.featureless_targets) return result;
  const bool own = !tensors.target_weight.empty();
  if (own || !inputs_.target_features.empty()) {
    inputs.targets = project(target_features(), graph.num_targets, own ? tensors.target_weight : tensors.weight,
                             own ? tensors.target_weight_bias : tensors.weight_bias, width_);
  }
  inputs.target_vector = tensors.target_vector;
  inputs.target_bias = tensors.target_bias;
  inputs.residual = project(target_features(), graph.num_targets, tensors.residual_weight, {}, outputs_);
  return result;
}

LayerPass::LayerPass(const Layer& layer, const Graph& graph, LayerInputs<Values> inputs)
    : layer_(layer),
      inputs_(std::move(inputs)),
      width_(layer.heads * layer.channels),
      outputs_(layer.average_heads ? layer.channels : width_),
      attention_(operator_for(graph)),
      output_(attention_.output()) {
  for (double& value : output_) {
    if (value < 0 && (layer.elu || layer.relu)) value = layer.elu ? std::expm1(value) : 0;
  }
}

LayerInputs<Sums> LayerPass::backward(Values gradient, const Values& weight_gradients, LayerTensors<Sums>& sums) const {
  LayerTensors<Values> tensors = layer_.tensors;
  for (std::size_t i = 0; i < gradient.size(); ++i) {
    if (output_[i] <= 0 && (layer_.elu || layer_.relu)) gradient[i] *= layer_.elu ? output_[i] + 1 : 0;
  }
  const AttentionOperands<Sums> rows = attention_.backward(gradient, weight_gradients);
  sums = {.source_vector = rows.vector.empty() ? rows.source_vector : rows.vector,
          .target_vector = rows.target_vector,
          .source_bias = rows.source_bias,
          .target_bias = rows.target_bias,
          .bias = rows.bias,
          .edge_weight = transposed(rows.edge_weight, rows.edge_weight.size() / width_),
          .edge_vector = rows.edge_vector};
  for (std::size_t i = 0; i < sums.all().size(); ++i) sums.all()[i]->resize(tensors.all()[i]->size());

  LayerInputs<Sums> inputs{Sums(inputs_.features.size()), Sums(inputs_.target_features.size()), rows.edge_features};
  Sums& targets = inputs_.target_features.empty() ? inputs.features : inputs.target_features;
  Sums no_bias;
  const bool own = !tensors.target_weight.empty();
  project_backward(rows.values, inputs_.features, tensors.weight, width_, inputs.features, sums.weight,
                   sums.weight_bias);
  project_backward(rows.targets, target_features(), own ? tensors.target_weight : tensors.weight, width_, targets,
                   own ? sums.target_weight : sums.weight, own ? sums.target_weight_bias : sums.weight_bias);
  project_backward(rows.residual, target_features(), tensors.residual_weight, outputs_, targets, sums.residual_weight,
                   no_bias);
  return inputs;
}

}  // namespace flashgat::reference
