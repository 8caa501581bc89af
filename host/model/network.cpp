#include "host/model/network.h"

#include <algorithm>
#include <ranges>

namespace flashgat {

Dropout DropoutPlan::draws(const RandomClock* clock, int layer, Site site) const {
  constexpr int kSitesPerLayer = 3;
  const Dropout dropout = Dropout::with_rate(rate, clock, layer * kSitesPerLayer + static_cast<int>(site));
  return clock != nullptr && dropout.enabled() && (site != Site::kValues || on_values) ? dropout : Dropout{};
}

DropoutPlan DropoutPlan::fitted_to(const Architecture& architecture) const {
  const auto any = [&](auto holds) { return std::ranges::any_of(architecture.layers, holds); };
  const bool has_v2 = any([](const LayerSpec& layer) { return layer.kind == LayerKind::kGatV2; });
  return {rate, mask_per_head && !any(&LayerSpec::residual), on_values && !has_v2};
}

Network::Network(Compute compute, const ParameterLayout& layout, const float* parameters, const Subgraph& subgraph,
                 const Input& input, Precision precision, const TrainingSetup& training)
    : arena_(compute.backend) {
  using Site = DropoutPlan::Site;
  const Architecture& architecture = layout.architecture();
  const bool trains = training.gradients != nullptr;
  const auto draws = [&](int layer, Site site) { return training.dropout.draws(training.clock, layer, site); };
  const auto input_dropout = [&](int layer) -> RowDropout {
    if (layer == architecture.depth()) return {};
    return {draws(layer, Site::kInput), subgraph.node_ids(),
            training.dropout.input_masks(architecture.layers[layer].shape)};
  };

  inputs_.push_back(project_features(compute, input, subgraph.blocks().front().num_sources(), architecture.num_inputs,
                                     input_dropout(0), arena_));
  for (int index = 0; index < architecture.depth(); ++index) {
    const LayerSpec& spec = architecture.layers[index];
    const Block& block = subgraph.blocks()[index];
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
                         {.graph = {block},
                          .precision = precision,
                          .value_dropout = {draws(index, Site::kValues), subgraph.node_ids()},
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
