#include "host/train/recipe.h"

#include <fmt/ranges.h>

#include "host/support/text.h"
#include "kernels/common/error.h"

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

Architecture Recipe::architecture(int num_inputs, int num_classes) const {
  Architecture result{.num_inputs = num_inputs, .slope = slope};
  for (const HeadShape shape : hidden_layers)
    result.layers.push_back({shape, false, Activation::kElu, bias, score_bias});
  result.layers.push_back({{output_heads, num_classes}, true, output_activation, bias, score_bias});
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
