#include "host/train/recipe.h"

#include <fmt/ranges.h>

#include "flashgat/error.h"
#include "host/support/text.h"

namespace flashgat {
namespace {

Recipe paper_recipe(std::string_view data_name) {
  Recipe recipe{.score_bias = true, .initialisation = Initialisation::kGlorotPerHead};
  recipe.dropout.mask_per_head = true;
  recipe.dropout.on_values = true;
  recipe.stopping.rule = data_name == "citeseer" ? StopRule::kAccuracy : StopRule::kLossAndAccuracy;
  if (data_name == "pubmed") {
    recipe.output_heads = 8;
    recipe.learning_rate = 0.01F;
    recipe.weight_decay = 1e-3F;
    recipe.stopping.rule = StopRule::kLoss;
  }
  return recipe;
}

}  // namespace

Recipe Recipe::with(const TrainingOptions& options) const {
  Recipe recipe = *this;
  recipe.attention = options.attention;
  recipe.residual = options.residual;
  recipe.share_weights = options.share_weights;
  recipe.dropout.rate = options.dropout.value_or(dropout.rate);
  recipe.learning_rate = options.learning_rate.value_or(learning_rate);
  recipe.weight_decay = options.weight_decay.value_or(weight_decay);
  recipe.stopping.patience = options.patience.value_or(stopping.patience);
  recipe.max_epochs = options.epochs.value_or(max_epochs);
  recipe.precision = options.precision;
  return recipe;
}

Architecture Recipe::architecture(int num_inputs, int num_classes) const {
  const bool is_v2 = attention == AttentionKind::kGatV2;
  if (share_weights && !is_v2) throw Error("only GATv2 has weights to share; GAT's two ends share theirs already");
  Architecture result{.num_inputs = num_inputs};
  const auto add = [&](HeadShape shape, bool average_heads, Activation activation) {
    result.layers.push_back({shape, average_heads, activation, bias, score_bias && !is_v2,
                             is_v2 ? LayerKind::kGatV2 : LayerKind::kGat, slope, residual, is_v2 && !share_weights});
  };
  for (const HeadShape shape : hidden_layers) add(shape, false, Activation::kElu);
  add({output_heads, num_classes}, true, output_activation);
  result.validate();
  return result;
}

Recipe named_recipe(std::string_view name, std::string_view data_name) {
  if (name == "paper") return paper_recipe(data_name);
  if (name == "pyg") return {};
  if (name == "pygat") {
    return {.output_activation = Activation::kElu, .bias = false, .initialisation = Initialisation::kXavierWithGain};
  }
  throw Error(fmt::format("unknown recipe {}; choose from {}", quote(name), fmt::join(kRecipeNames, ", ")));
}

}  // namespace flashgat
