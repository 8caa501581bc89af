#include "flashgat/layer.h"

#include "host/api/parameters.h"
#include "host/api/staging.h"
#include "host/model/bound_layer.h"
#include "host/model/state_dict.h"
#include "kernels/devices.h"

namespace flashgat {

struct Layer::Impl {
  DeviceParameters parameters;
  Precision precision;

  const Architecture& architecture() const { return parameters.layout.architecture(); }
  const LayerSpec& spec() const { return architecture().layers.front(); }
  int target_inputs() const { return spec().target_inputs != 0 ? spec().target_inputs : architecture().num_inputs; }
};

namespace {

Architecture architecture_of(const LayerOptions& options) {
  const bool is_v2 = options.attention == AttentionKind::kGatV2;
  if (options.share_weights && !is_v2) throw Error("only GATv2 has `share_weights`");
  const Architecture architecture{options.inputs,
                                  {{.shape = {options.heads, options.channels},
                                    .average_heads = !options.concat,
                                    .bias = options.bias,
                                    .score_bias = options.score_bias,
                                    .kind = is_v2 ? LayerKind::kGatV2 : LayerKind::kGat,
                                    .slope = options.slope,
                                    .residual = options.residual,
                                    .separate_targets = is_v2 ? !options.share_weights : options.target_inputs != 0,
                                    .target_inputs = options.target_inputs,
                                    .edge_inputs = options.edge_width,
                                    .fill = options.fill,
                                    .fill_value = options.fill_value}}};
  architecture.validate();
  return architecture;
}

void validate(const Layer::Impl& layer, const Graph& graph, const LayerCall& call) {
  require_edge_ids(graph, layer.spec().edge_inputs, call.weights, call.dropout);
  const bool has_targets = call.inputs.target_features.data != nullptr;
  if (call.featureless_targets && (has_targets || layer.spec().kind == LayerKind::kGatV2))
    throw Error("`featureless_targets` is for GAT, and without `target_features`");
  const bool sources_serve =
      graph.num_targets <= graph.num_sources && layer.target_inputs() == layer.architecture().num_inputs;
  if (!has_targets && !call.featureless_targets && !sources_serve && graph.num_targets != 0)
    throw Error("the targets are not the first of the sources, so `target_features` must be given");
  if (call.inputs.edge_features.data != nullptr && layer.spec().edge_inputs == 0)
    throw Error("the layer was made without `edge_width`, so it takes no edge features");
}

/// One end's features, with the place of their gradient.
DenseProjector::Spec stage_features(Staging& staging, const char* name, ConstRows rows, Rows gradient, int num_rows,
                                    int inputs) {
  const TableLayout layout = TableLayout::strided(num_rows, inputs);
  const StagedTable<const float> features = staging.required_input(name, rows, layout);
  const StagedTable<float> gradients = staging.output(name, gradient, layout);
  return {inputs, features.data, features.stride, gradients.data, gradients.stride};
}

/// Either pass: the backward one where there are `gradients`.
auto layer_pass(const Layer::Impl& layer, Context& context, const Graph& graph, const LayerCall& call,
                const LayerCallGradients* gradients) {
  validate(layer, graph, call);
  if (gradients != nullptr) {
    require_differentiable(graph, call.training);
    if (gradients->parameters == nullptr || reinterpret_cast<std::uintptr_t>(gradients->parameters) % 64 != 0)
      throw Error("the parameters' gradients need an array that is aligned to 64 bytes");
    const auto lacks = [](const auto& gradient, const auto& value) {
      return gradient.data != nullptr && value.data == nullptr;
    };
    if (lacks(gradients->weights, call.weights) ||
        lacks(gradients->inputs.target_features, call.inputs.target_features) ||
        lacks(gradients->inputs.edge_features, call.inputs.edge_features))
      throw Error("a gradient is present for something that the call did not have");
  }
  return [&layer, &graph, &call, gradients, compute = layer.parameters.compute_on(context)](const Pass& pass) {
    const bool is_backward = gradients != nullptr;
    const LayerSpec& spec = layer.spec();
    const ParameterLayout& layout = layer.parameters.layout;
    const PlannedGraph planned = Context::Impl::open(pass, graph);
    const int num_inputs = layer.architecture().num_inputs;
    const int num_targets = planned.block.num_targets();
    const LayerOperands<Rows> wanted = is_backward ? gradients->inputs : LayerOperands<Rows>{};
    Staging staging(pass);

    DenseProjector sources(compute, stage_features(staging, "features", call.inputs.features, wanted.features,
                                                   planned.block.num_sources(), num_inputs));
    std::optional<DenseProjector> targets;
    if (call.inputs.target_features.data != nullptr) {
      targets.emplace(compute, stage_features(staging, "target_features", call.inputs.target_features,
                                              wanted.target_features, num_targets, layer.target_inputs()));
    }
    StagedTable<const float> edge_features;
    if (spec.edge_inputs != 0)
      edge_features = staging.required_input("edge_features", call.inputs.edge_features,
                                             TableLayout::strided(planned.num_given, spec.edge_inputs));
    const TableLayout output = TableLayout::padded(num_targets, spec.output_shape());
    BoundLayer bound(pass.backend,
                     {spec,
                      layout.tensors<const float>(0, layer.parameters.values.data()),
                      &sources,
                      targets                    ? &*targets
                      : call.featureless_targets ? nullptr
                                                 : &sources,
                      {.graph = planned,
                       .inputs = {.edge_features = edge_features.data},
                       .precision = layer.precision,
                       .edge_stride = edge_features.stride,
                       .dropout = staging.dropout(call.dropout, is_backward),
                       .output = is_backward ? nullptr : staging.required_output("output", call.output, output).data,
                       .weights = staging.weights(call.weights, planned, spec.shape, call.training, is_backward),
                       .tape = call.training ? BoundAttention::Tape::kSpent : BoundAttention::Tape::kNone}},
                     pass.tables);
    if (is_backward) {
      pass.require_reachable("the parameters' gradients", gradients->parameters);
      bound.bind_backward(
          {.output = staging.required_input("the output's gradient", gradients->output, output).data,
           .weights = staging
                          .input("the weights' gradient", gradients->weights,
                                 TableLayout::scores(planned.num_ids(), spec.shape))
                          .data,
           .inputs = {.edge_features = staging
                                           .output("edge_features", wanted.edge_features,
                                                   TableLayout::dense(planned.num_given, spec.edge_inputs))
                                           .data}},
          layout.tensors(0, gradients->parameters), std::max(num_inputs, layer.target_inputs()), pass.tables.scratch);
    }
    if (!pass.runs) return;
    if (is_backward) pass.backend.clear(gradients->parameters, layout.size());
    is_backward ? bound.backward() : bound.forward();
    staging.deliver();
  };
}

}  // namespace

Layer::Layer(Context& context, const LayerOptions& options, std::uint64_t seed)
    : impl_(std::make_shared<Impl>(
          Impl{{context, initial_model(architecture_of(options), Initialisation::kGlorotPerLayer, seed)},
               options.precision})) {}

void Layer::load(Context& context, const Tensors& tensors, const std::string& prefix) {
  Tensors own;
  for (const auto& entry : tensors) {
    if (entry.first.starts_with(prefix)) own.insert(entry);
  }
  const DeviceParameters& parameters = impl_->parameters;
  const std::vector<float> values =
      parameters.layout.pack(from_state_dict(impl_->architecture(), {prefix}, std::move(own)));
  parameters.compute_on(context);
  context.copy(parameters.values.data(), values.data(), values.size() * sizeof(float));
}

Tensors Layer::state(Context& context, const float* array) const {
  const DeviceParameters& parameters = impl_->parameters;
  std::vector<float> values(parameters.values.size());
  parameters.compute_on(context);
  context.copy(values.data(), array != nullptr ? array : parameters.values.data(), values.size() * sizeof(float));
  return to_state_dict(parameters.layout.unpack(values), {""});
}

std::span<float> Layer::parameters() const {
  return {impl_->parameters.values.data(), impl_->parameters.values.size()};
}

void Layer::forward(Context& context, const Graph& graph, const LayerCall& call) const {
  context.impl().run("flashgat layer", call.training ? &call.saved : nullptr,
                     layer_pass(*impl_, context, graph, call, nullptr));
}

void Layer::backward(Context& context, const Graph& graph, const LayerCall& call,
                     const LayerCallGradients& gradients) const {
  context.impl().run("flashgat layer backward", &call.saved, layer_pass(*impl_, context, graph, call, &gradients));
}

MemoryNeeds Layer::forward_needs(Context& context, const Graph& graph, const LayerCall& call) const {
  return context.impl().measure(call.training, layer_pass(*impl_, context, graph, call, nullptr));
}

MemoryNeeds Layer::backward_needs(Context& context, const Graph& graph, const LayerCall& call,
                                  const LayerCallGradients& gradients) const {
  return context.impl().measure(true, layer_pass(*impl_, context, graph, call, &gradients));
}

}  // namespace flashgat
