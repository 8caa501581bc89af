#include "host/model/network.h"

#include <algorithm>
#include <ranges>

namespace flashgat {

Dropout DropoutPlan::draws(const RandomClock* clock, int layer, Site site) const {
  constexpr int kSitesPerLayer = 3;
  const float chance = site == Site::kInput ? input_rate(layer) : rate;
  const Dropout dropout = Dropout::with_rate(chance, clock, layer * kSitesPerLayer + static_cast<int>(site));
  const bool applies = site == Site::kInput || (site == Site::kValues ? on_values : on_attention);
  return clock != nullptr && dropout.enabled() && applies ? dropout : Dropout{};
}

DropoutPlan DropoutPlan::fitted_to(const Architecture& architecture) const {
  const auto any = [&](auto holds) { return std::ranges::any_of(architecture.layers, holds); };
  const bool has_v2 = any([](const LayerSpec& layer) { return layer.kind == LayerKind::kGatV2; });
  DropoutPlan plan = *this;
  plan.mask_per_head = mask_per_head && !any(&LayerSpec::residual);
  plan.on_values = on_values && !has_v2 && !any(&LayerSpec::constant_attention);
  return plan;
}

std::string_view beyond_network(const Architecture& architecture) {
  const std::vector<LayerSpec>& layers = architecture.layers;
  if (!std::ranges::all_of(layers, &LayerSpec::attends)) return "linear layers or norms";
  const LayerSpec first = std::ranges::max(layers, {}, &LayerSpec::edge_inputs);
  const bool fills_differ = std::ranges::any_of(layers, [&](const LayerSpec& layer) {
    return layer.edge_inputs != 0 && (layer.fill != first.fill || layer.fill_value != first.fill_value);
  });
  if (fills_differ) return "layers that fill their loops' features differently";
  return layers.back().output_shape().heads != 1 ? "a last layer that concatenates its heads" : "";
}

Network::Network(Compute compute, const ParameterLayout& layout, const float* parameters, const PassView& pass,
                 Arena arena, Precision precision, const TrainingSetup& training)
    : arena_(std::move(arena)) {
  using Site = DropoutPlan::Site;
  const Architecture& architecture = layout.architecture();
  const bool trains = training.gradients != nullptr;
  const auto draws = [&](int layer, Site site) { return training.dropout.draws(training.clock, layer, site); };
  const auto input_dropout = [&](int layer) -> RowDropout {
    if (layer == architecture.depth()) return {};
    return {draws(layer, Site::kInput), pass.node_ids,
            training.dropout.input_masks(layer, architecture.layers[layer].shape)};
  };

  inputs_.push_back(project_features(compute, pass.input, pass.blocks.front().num_sources(),
                                     architecture.input_shape(pass.first_layer), input_dropout(pass.first_layer),
                                     arena_));
  for (const Block& block : pass.blocks) {
    const int index = pass.first_layer + static_cast<int>(layers_.size());
    const LayerSpec& spec = architecture.layers[index];
    const RowDropout output_dropout = input_dropout(index + 1);
    const int width = spec.output_shape().width();
    const int stride = output_dropout.masks * width;
    output_ = arena_.table(block.num_targets(), stride);
    output_gradients_ = trains ? arena_.table(block.num_targets(), stride) : nullptr;
    Projector* rows = inputs_.back().get();
    BoundLayer& layer = layers_.emplace_back(
        compute.backend,
        BoundLayer::Spec{spec,
                         layout.tensors(index, parameters),
                         rows,
                         rows,
                         {.graph = {block, block.incoming.num_entries},
                          .inputs = {.edge_features = spec.edge_inputs != 0 ? pass.edge_features : nullptr},
                          .precision = precision,
                          .edge_stride = spec.edge_inputs,
                          .value_dropout = {draws(index, Site::kValues), pass.node_ids},
                          .dropout = draws(index, Site::kAttention),
                          .epilogue = {.dropout = output_dropout},
                          .output = output_,
                          .tape = trains ? BoundAttention::Tape::kSpent : BoundAttention::Tape::kNone}},
        Tables{arena_, arena_});
    if (trains) {
      layer.bind_backward({output_gradients_, true}, layout.tensors(index, training.gradients),
                          architecture.input_shape(index).width(), arena_);
    }
    inputs_.push_back(std::make_unique<DenseProjector>(
        compute, DenseProjector::Spec{width, output_, stride, output_gradients_, stride, output_dropout.masks}));
  }
}

void Network::forward() {
  for (BoundLayer& layer : layers_) layer.forward();
}

void Network::backward() {
  for (BoundLayer& layer : std::views::reverse(layers_)) layer.backward();
}

}  // namespace flashgat
