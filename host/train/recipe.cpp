#include "host/train/recipe.h"

#include <fmt/ranges.h>

#include "flashgat/error.h"
#include "host/support/text.h"
#include "host/train/standardise.h"

namespace flashgat {
namespace {

Recipe paper_recipe(std::string_view data_name) {
  Recipe recipe{.score_bias = true, .initialisation = Initialisation::kGlorotPerHead};
  recipe.dropout.mask_per_head = true;
  recipe.dropout.on_values = true;
  recipe.stopping.rule = data_name == "citeseer" ? StopRule::kTiedScore : StopRule::kLossAndScore;
  if (data_name == "pubmed") {
    recipe.output_heads = 8;
    recipe.learning_rate = 0.01F;
    recipe.weight_decay = 1e-3F;
    recipe.stopping.rule = StopRule::kLoss;
  }
  return recipe;
}

Recipe ppi_recipe(const LabelledGraph& data) {
  return {.hidden_layers = {{4, 256}, {4, 256}},
          .output_heads = 6,
          .score_bias = true,
          .residuals = Recipe::Residuals::kInner,
          .initialisation = Initialisation::kGlorotPerHead,
          .dropout = {},
          .weight_decay = 0,
          .stopping = {StopRule::kLossAndScore},
          .watched = data.label_kind == LabelKind::kMultilabel ? Metric::kF1 : Metric::kAccuracy,
          .batch_size = data.num_graphs() > 1 ? 2 : 0};
}

/// Whether two classes are so uneven that an unweighted model would hardly ever name the rare one.
bool has_rare_class(const LabelledGraph& data) {
  return data.label_kind == LabelKind::kMulticlass && data.num_classes() == 2 &&
         10 * std::ranges::min(data.count_classes(data.split.train)) < std::ssize(data.split.train);
}

Recipe general_recipe(const LabelledGraph& data) {
  constexpr int kManyFeatures = 500;
  constexpr int kFewLabelsPerClass = 50;
  const auto num_labels = std::max<std::ptrdiff_t>(std::ssize(data.split.train), 1);
  Recipe recipe{.hidden_layers = {{4, 16}},
                .residuals = Recipe::Residuals::kAll,
                .dropout = {.rate = 0.3F, .on_attention = false, .feature_rate = 0},
                .learning_rate = 0.01F,
                // A fixed prior on the weights counts for less as labels are added.
                .weight_decay = std::min(0.02F, 3 / static_cast<float>(num_labels)),
                .stopping = {.patience = 50},
                .max_epochs = 1000};
  if (data.features.num_features() >= kManyFeatures) {
    // As with the words of a text, any of them can be spared. Of a table's few columns, none can.
    recipe.dropout = {.rate = 0.6F, .on_attention = false};
    if (data.label_kind == LabelKind::kMulticlass && num_labels < kFewLabelsPerClass * data.num_classes()) {
      // A node's own features would then be learnt by heart, so they get no path around the neighbours.
      recipe.residuals = Recipe::Residuals::kNone;
      recipe.dropout.on_attention = true;
      recipe.stopping.patience = 100;
    }
  }
  if (has_rare_class(data)) recipe.class_weights = balanced_weights(data);
  const bool ranks = data.label_kind == LabelKind::kMultilabel || data.num_classes() == 2;
  recipe.stop_on(data.label_kind == LabelKind::kRegression ? Metric::kLoss
                 : ranks                                   ? Metric::kRocAuc
                                                           : Metric::kAccuracy);
  return recipe;
}

}  // namespace

std::vector<float> balanced_weights(const LabelledGraph& data) {
  const std::vector<std::int64_t> counts = data.count_classes(data.split.train);
  std::vector<float> weights;
  for (int output = 0; output < data.num_classes(); ++output) {
    const double others = data.label_kind == LabelKind::kMulticlass
                              ? static_cast<double>(data.split.train.size()) / data.num_classes()
                              : static_cast<double>(std::ranges::count_if(
                                    data.split.train, [&](int node) { return data.targets.row(node)[output] == 0; }));
    weights.push_back(
        counts[output] == 0 || others == 0 ? 1 : static_cast<float>(others / static_cast<double>(counts[output])));
  }
  return weights;
}

Recipe Recipe::with(const TrainingOptions& options) const {
  Recipe recipe = *this;
  recipe.attention = options.attention.value_or(attention);
  if (options.residual) recipe.residuals = *options.residual ? Residuals::kAll : Residuals::kNone;
  recipe.share_weights = options.share_weights;
  recipe.dropout.rate = options.dropout.value_or(dropout.rate);
  if (dropout.feature_rate) recipe.dropout.feature_rate = std::min(*dropout.feature_rate, recipe.dropout.rate);
  recipe.learning_rate = options.learning_rate.value_or(learning_rate);
  recipe.weight_decay = options.weight_decay.value_or(weight_decay);
  recipe.stopping.patience = options.patience.value_or(stopping.patience);
  recipe.max_epochs = options.epochs.value_or(max_epochs);
  recipe.precision = options.precision;
  return recipe;
}

void Recipe::stop_on(Metric metric) {
  watched = metric;
  stopping.rule = metric == Metric::kLoss ? StopRule::kLoss : StopRule::kScore;
}

Architecture Recipe::architecture(const LabelledGraph& data, bool is_scaled) const {
  const bool is_v2 = attention == AttentionKind::kGatV2 && !constant_attention;
  if (share_weights && !is_v2) throw Error("only GATv2 has weights to share; GAT's two ends share theirs already");
  Architecture result{.num_inputs = data.features.num_features(), .unit_rows = !standardises};
  const auto add = [&](HeadShape shape, bool is_last) {
    const bool is_inner = !result.layers.empty() && !is_last;
    result.layers.push_back({.shape = shape,
                             .average_heads = is_last,
                             .activation = is_last ? output_activation : Activation::kElu,
                             .bias = bias,
                             .score_bias = score_bias && !is_v2 && !constant_attention,
                             .kind = is_v2 ? LayerKind::kGatV2 : LayerKind::kGat,
                             .slope = slope,
                             .residual = residuals == Residuals::kAll || (residuals == Residuals::kInner && is_inner),
                             .separate_targets = is_v2 && !share_weights,
                             .edge_inputs = constant_attention ? 0 : data.edge_features.num_columns,
                             .constant_attention = constant_attention});
  };
  for (const HeadShape shape : hidden_layers) add(shape, false);
  add({output_heads, data.num_classes()}, true);
  if (standardises && !is_scaled) {
    result.input_scaling = standardise_features(data);
    if (result.num_edge_inputs() != 0) result.edge_scaling = standardise_edge_features(data);
  }
  if (data.label_kind == LabelKind::kRegression) result.output_scaling = units_of_targets(data);
  result.validate();
  return result;
}

bool recipe_standardises(std::string_view name) { return name == "general" || name == "ppi"; }

Recipe named_recipe(std::string_view name, const LabelledGraph& data, std::string_view data_name) {
  Recipe recipe;
  if (name == "general") {
    recipe = general_recipe(data);
  } else if (name == "paper") {
    recipe = paper_recipe(data_name);
  } else if (name == "pygat") {
    recipe = {.output_activation = Activation::kElu, .bias = false, .initialisation = Initialisation::kXavierWithGain};
  } else if (name == "ppi") {
    recipe = ppi_recipe(data);
  } else if (name != "pyg") {
    throw Error(fmt::format("unknown recipe {}; choose from {}", quote(name), fmt::join(kRecipeNames, ", ")));
  }
  recipe.standardises = recipe_standardises(name);
  if (data.label_kind == LabelKind::kRegression) {
    recipe.output_activation = Activation::kNone;
    recipe.stop_on(Metric::kLoss);
  }
  return recipe;
}

}  // namespace flashgat
