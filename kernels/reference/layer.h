// A layer: its dense projections, around the reference's operator.
#pragma once

#include <array>
#include <optional>

#include "kernels/reference/operator.h"

namespace flashgat::reference {

/// A layer's tensors, shaped as PyG shapes them. One that is empty is absent.
template <class Array>
struct LayerTensors {
  Array weight;         ///< [heads * channels, inputs]
  Array source_vector;  ///< GATv2's too, which is the kind without a target vector.
  Array target_vector;
  Array source_bias;
  Array target_bias;
  Array bias;
  Array weight_bias;
  Array target_weight;
  Array target_weight_bias;
  Array edge_weight;
  Array edge_vector;
  Array residual_weight;

  /// In the order above.
  std::array<Array*, 12> all() {
    return {&weight,      &source_vector, &target_vector,      &source_bias, &target_bias, &bias,
            &weight_bias, &target_weight, &target_weight_bias, &edge_weight, &edge_vector, &residual_weight};
  }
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
  Values edge_factors;   ///< [edges + added loops, heads]

  bool relu = false;
  bool self_loops = false;
  Fill fill = Fill::kMean;
  double fill_value = 0;
  bool featureless_targets = false;
};

template <class Array>
struct LayerInputs {
  Array features;
  Array target_features;  ///< Empty where the targets are the first of the sources.
  Array edge_features;
};

/// A forward pass, which keeps all that its backward pass needs. The layer must outlive it.
class LayerPass {
 public:
  LayerPass(const Layer& layer, const Graph& graph, LayerInputs<Values> inputs);

  const Values& output() const { return output_; }
  Values weights() const { return attention_.weights(); }
  /// Takes the gradients of the output and, optionally, of the weights. Returns those of the inputs.
  LayerInputs<Sums> backward(Values gradient, const Values& weight_gradients, LayerTensors<Sums>& sums) const;

 private:
  template <class Visit>
  void for_each_product(std::size_t rows, std::size_t outputs, std::size_t inputs, Visit visit) const;
  Values project(const Values& input, std::size_t rows, const Values& weight, const Values& bias,
                 std::size_t outputs) const;
  void project_backward(const Sums& gradient, const Values& input, const Values& weight, std::size_t outputs,
                        Sums& input_sums, Sums& weight_sums, Sums& bias_sums) const;
  Operator operator_for(const Graph& graph) const;
  const Values& target_features() const {
    return inputs_.target_features.empty() ? inputs_.features : inputs_.target_features;
  }

  const Layer& layer_;
  LayerInputs<Values> inputs_;
  std::size_t width_, outputs_;
  OperatorPass attention_;
  Values output_;
};

}  // namespace flashgat::reference
