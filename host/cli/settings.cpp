#include "host/cli/settings.h"

#include <fmt/format.h>

#include <algorithm>

#include "flashgat/error.h"
#include "host/model/model_file.h"
#include "host/support/text.h"

namespace flashgat::cli {
namespace {

/// Lays --layers, --hidden and --heads over a stack of layers.
void reshape(const TrainOptions& options, std::vector<HeadShape>& hidden_layers, int& output_heads) {
  const std::size_t implied = options.hidden.size() > 1 ? options.hidden.size() : hidden_layers.size();
  const std::size_t count = options.layers ? *options.layers - 1 : implied;
  const std::string layers = fmt::format("{} hidden layer{}", count, count == 1 ? "" : "s");
  hidden_layers.resize(count, hidden_layers.empty() ? HeadShape{} : hidden_layers.back());

  std::vector<int> heads = options.heads;
  if (heads.size() == count + 1) {
    output_heads = heads.back();
    heads.pop_back();
  }
  const auto apply = [&](const char* flag, const std::vector<int>& values, int HeadShape::* field) {
    if (values.empty()) return;
    if (count == 0 || (values.size() != 1 && values.size() != count)) {
      throw Error(fmt::format("the values of {} do not fit a model with {}; set --layers to match", flag, layers));
    }
    for (std::size_t layer = 0; layer < count; ++layer) hidden_layers[layer].*field = values[layer % values.size()];
  };
  apply("--hidden", options.hidden, &HeadShape::channels);
  apply("--heads", heads, &HeadShape::heads);
}

}  // namespace

Recipe choose_recipe(const TrainOptions& options, const std::string& data_name) {
  Recipe recipe = named_recipe(options.training.recipe, data_name).with(options.training);
  if (options.init.empty()) reshape(options, recipe.hidden_layers, recipe.output_heads);
  recipe.slope = options.slope.value_or(recipe.slope);
  recipe.validate_while_training = options.fastmode;
  return recipe;
}

Imported load_initial_model(const TrainOptions& options) {
  Imported initial = load_or_import(options.init);
  Architecture& architecture = initial.model.architecture;
  const TrainingOptions& asks = options.training;
  for (LayerSpec& layer : architecture.layers) {
    layer.slope = options.slope.value_or(layer.slope);
    if ((asks.attention == AttentionKind::kGatV2 && layer.kind != LayerKind::kGatV2) ||
        (asks.residual && !layer.residual) || (asks.share_weights && layer.separate_targets)) {
      throw Error(
          fmt::format("{} holds a model of shape {}, which --attention, --residual and --share-weights cannot change",
                      options.init, architecture.summary()));
    }
  }

  std::vector<HeadShape> stored;
  for (int layer = 0; layer + 1 < architecture.depth(); ++layer) stored.push_back(architecture.layers[layer].shape);
  std::vector<HeadShape> asked = stored;
  int output_heads = architecture.layers.back().shape.heads;
  reshape(options, asked, output_heads);
  if (asked != stored || output_heads != architecture.layers.back().shape.heads) {
    throw Error(fmt::format("{} holds a model of shape {}, which --layers, --hidden and --heads cannot change",
                            options.init, architecture.summary()));
  }
  return initial;
}

void adopt_classes(LabelledGraph& graph, const std::vector<std::string>& class_names) {
  std::vector<int> new_labels;
  for (const std::string& name : graph.class_names) {
    const auto found = std::ranges::find(class_names, name);
    if (found == class_names.end()) {
      throw Error(fmt::format("the data has a class {}, which the model was not trained on", quote(name)));
    }
    new_labels.push_back(static_cast<int>(found - class_names.begin()));
  }
  for (int& label : graph.labels) {
    if (label != LabelledGraph::kUnlabelled) label = new_labels[label];
  }
  graph.class_names = class_names;
}

}  // namespace flashgat::cli
