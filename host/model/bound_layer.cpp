#include "host/model/bound_layer.h"

#include "kernels/devices.h"

namespace flashgat {
namespace {

/// The parameters that attention reads itself, or their gradients.
template <class T>
void take_parameters(const PerParameter<T>& parameters, bool is_v2, AttentionOperands<T>& operands) {
  (is_v2 ? operands.vector : operands.source_vector) = parameters[kSourceVector];
  operands.target_vector = parameters[kTargetVector];
  operands.source_bias = parameters[kSourceBias];
  operands.target_bias = parameters[kTargetBias];
  operands.edge_weight = parameters[kEdgeWeight];
  operands.edge_vector = parameters[kEdgeVector];
  operands.bias = parameters[kBias];
}

}  // namespace

BoundLayer::BoundLayer(Backend& backend, const Spec& spec, Tables tables)
    : backend_(backend), parameters_(spec.parameters), attention_(backend, bind_projections(spec, tables), tables) {}

BoundAttention::Spec BoundLayer::bind_projections(const Spec& spec, Tables tables) {
  const LayerSpec& layer = spec.layer;
  BoundAttention::Spec attention = spec.attention;
  const Block& block = attention.graph.block;
  const auto bind = [&](Projector* input, Parameter weight, std::optional<Parameter> bias, int num_rows,
                        HeadShape shape, Arena& arena) {
    num_rows = input->rows_for(num_rows);
    return Projection{
        input, weight, bias, {num_rows, shape, parameters_[weight], arena.table(num_rows, shape.width())}};
  };
  source_ = bind(spec.sources, kWeight, kWeightBias, block.num_sources(), layer.shape, tables.kept);
  if (spec.targets != nullptr && (layer.separate_targets || spec.targets != spec.sources)) {
    const bool own = layer.separate_targets;
    target_ = bind(spec.targets, own ? kTargetWeight : kWeight, own ? kTargetWeightBias : kWeightBias,
                   block.num_targets(), layer.shape, tables.kept);
    target_.product.adds_to_weight = !own;
  }
  if (spec.targets != nullptr && layer.residual) {
    residual_ =
        bind(spec.targets, kResidualWeight, std::nullopt, block.num_targets(), layer.output_shape(), tables.scratch);
  }

  attention.shape = layer.shape;
  attention.slope = layer.slope;
  attention.edge_width = layer.edge_inputs;
  attention.fill = layer.fill;
  attention.fill_value = layer.fill_value;
  attention.epilogue.average_heads = layer.average_heads;
  attention.epilogue.activation = layer.activation;
  auto& inputs = attention.inputs;
  take_parameters(parameters_, layer.kind == LayerKind::kGatV2, inputs);
  inputs.values = source_.product.rows;
  inputs.targets = target_.product.rows;
  inputs.residual = residual_.product.rows;
  if (spec.targets == nullptr) inputs.target_vector = inputs.target_bias = nullptr;
  if (layer.constant_attention) inputs.source_vector = inputs.target_vector = nullptr;
  return attention;
}

void BoundLayer::project(const Projection& projection, const std::optional<Scoring>& scoring) {
  if (projection.input == nullptr) return;
  const Product& product = projection.product;
  projection.input->project(product, scoring);
  if (!projection.bias || parameters_[*projection.bias] == nullptr) return;
  backend_.transform_rows({.num_rows = product.num_rows,
                           .shape = product.shape,
                           .input = product.rows,
                           .output = product.rows,
                           .shift = parameters_[*projection.bias]});
}

void BoundLayer::forward() {
  {
    const TraceRange range("flashgat project");
    source_.input->start_pass();
    if (target_.input != nullptr && target_.input != source_.input) target_.input->start_pass();
    project(source_, attention_.source_scoring());
    project(target_, attention_.target_scoring());
    project(residual_, std::nullopt);
  }
  attention_.attend();
}

void BoundLayer::bind_backward(BoundAttention::Gradients wanted, const PerParameter<float*>& gradients, int num_inputs,
                               Arena& scratch) {
  const auto table_for = [&](const Projection& projection) {
    return projection.input != nullptr ? scratch.table(projection.product.num_rows, projection.product.shape.width())
                                       : nullptr;
  };
  take_parameters(gradients, attention_.is_v2(), wanted.inputs);
  wanted.inputs.targets = table_for(target_);
  wanted.inputs.residual = table_for(residual_);
  const AttentionOperands<float*>& rows = attention_.bind_backward(wanted, scratch);
  for (const auto& [projection, row_gradients] :
       {std::pair(&source_, rows.values), {&target_, rows.targets}, {&residual_, rows.residual}}) {
    projection->product.row_gradients = row_gradients;
    projection->product.weight_gradient = gradients[projection->weight];
    projection->bias_gradient = projection->bias ? gradients[*projection->bias] : nullptr;
  }
  const HeadShape shape = source_.product.shape;
  scratch.merge.cover(backend_.merge_size(shape, 0, std::int64_t{num_inputs} * shape.width()));
}

void BoundLayer::backward() {
  attention_.backward();
  const TraceRange range("flashgat project backward");
  const Projector* previous = nullptr;
  for (const Projection* projection : {&source_, &target_, &residual_}) {
    if (projection->input == nullptr) continue;
    const Product& product = projection->product;
    projection->input->backward(product, projection->input != previous);
    previous = projection->input;
    if (projection->bias_gradient == nullptr) continue;
    backend_.sum_columns(
        {product.num_rows, product.shape, product.row_gradients, projection->bias_gradient, product.adds_to_weight});
  }
}

}  // namespace flashgat
