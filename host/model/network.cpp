#include "host/model/network.h"

#include <ranges>

namespace flashgat {

Dropout DropoutPlan::draws(const RandomClock* clock, int layer, Site site) const {
  constexpr int kSitesPerLayer = 3;
  const Dropout dropout = Dropout::with_rate(rate, clock, layer * kSitesPerLayer + static_cast<int>(site));
  return clock != nullptr && dropout.enabled() && (site != Site::kValues || on_values) ? dropout : Dropout{};
}

Network::Network(Context context, const ParameterLayout& layout, float* parameters, const Subgraph& subgraph,
                 const Input& input, Precision precision, const TrainingSetup& training) {
  using Site = DropoutPlan::Site;
  const Architecture& architecture = layout.architecture();
  const auto draws = [&](int layer, Site site) { return training.dropout.draws(training.clock, layer, site); };
  const auto input_dropout = [&](int layer) -> RowDropout {
    if (layer == architecture.depth()) return {};
    return {draws(layer, Site::kInput), subgraph.node_ids(),
            training.dropout.input_masks(architecture.layers[layer].shape)};
  };

  for (int index = 0; index < architecture.depth(); ++index) {
    const Layer::Spec spec{.layer = architecture.layers[index],
                           .slope = architecture.slope,
                           .precision = precision,
                           .block = subgraph.blocks()[index],
                           .parameters = layout.tensors(index, parameters),
                           .gradients = layout.tensors(index, training.gradients),
                           .value_dropout = {draws(index, Site::kValues), subgraph.node_ids()},
                           .attention_dropout = draws(index, Site::kAttention),
                           .output_dropout = input_dropout(index + 1)};
    const Projection::Spec projection{.num_rows = spec.block.num_sources(),
                                      .input_shape = architecture.input_shape(index),
                                      .shape = spec.layer.shape,
                                      .dropout = input_dropout(index),
                                      .weight = spec.parameters[kWeight],
                                      .weight_gradient = spec.gradients[kWeight]};
    layers_.emplace_back(
        context.backend, spec,
        index == 0 ? project_features(context, projection, input)
                   : project_rows(context, projection, layers_.back().output(), layers_.back().output_gradients()));
  }
}

void Network::forward() {
  for (Layer& layer : layers_) layer.forward();
}

void Network::backward() {
  for (Layer& layer : std::views::reverse(layers_)) layer.backward();
}

}  // namespace flashgat
