#include "host/train/problem.h"

#include <fmt/format.h>

#include "flashgat/error.h"

namespace flashgat {
namespace {

void require_trainable(const Architecture& architecture) {
  for (const LayerSpec& layer : architecture.layers) {
    if (!layer.attends() || layer.edge_inputs != 0) {
      throw Error(fmt::format("a model with {} can predict, but cannot be trained",
                              layer.attends() ? "edge features" : "linear layers or norms"));
    }
  }
  if (architecture.layers.back().output_shape().heads != 1)
    throw Error("the last layer concatenates its heads; to be trained it must have one head, or average them");
}

/// A model that is trained here sees prepared features, wherever its first weights came from.
Architecture as_trained(Architecture architecture) {
  architecture.unit_rows = true;
  return architecture;
}

void require_fit(const LabelledGraph& data, const Architecture& architecture) {
  if (architecture.num_inputs != data.features.num_features() || architecture.num_outputs() != data.num_classes()) {
    throw Error(fmt::format("the model is for {} features and {} classes, but the data has {} and {}",
                            architecture.num_inputs, architecture.num_outputs(), data.features.num_features(),
                            data.num_classes()));
  }
  if (data.split.train.empty() || data.split.validation.empty() || data.split.test.empty()) {
    throw Error("training, validation and test each need at least one labelled node");
  }
}

Objective make_objective(Backend& backend, const LabelledGraph& data, const PassData& pass,
                         const std::vector<int>& members) {
  std::vector<int> by_node(data.num_nodes(), LabelledGraph::kUnlabelled);
  for (const int node : members) by_node[node] = data.labels[node];
  std::vector<int> by_row(pass.subgraph.blocks().back().num_targets());
  for (std::size_t row = 0; row < by_row.size(); ++row) by_row[row] = by_node[pass.subgraph.nodes()[row]];
  return {&pass, backend.upload(by_row), static_cast<int>(members.size())};
}

}  // namespace

Problem::Problem(Backend& backend, const LabelledGraph& data, const Architecture& architecture, const Recipe& recipe,
                 bool prune)
    : layout_(as_trained(architecture)), recipe_(recipe) {
  recipe_.dropout = recipe.dropout.fitted_to(architecture);
  require_trainable(architecture);
  require_fit(data, architecture);
  graph_ = plan_graph(backend, data.edges, data.num_nodes(), data.num_nodes(),
                      {.undirected = true, .self_loops = architecture.self_loops, .merge_duplicates = true});
  const HostCsr host_graph = prune ? download_csr(backend, graph_.view()) : HostCsr{};
  const Features features = data.features.with_unit_rows();
  const bool mask_per_head = recipe_.dropout.input_masks(architecture.layers.front().shape) > 1;

  // Unpruned, the training pass's data serves the others too.
  const auto pass_for = [&](const std::vector<int>& outputs, Mode mode) -> const PassData& {
    if (!prune && !passes_.empty()) return passes_.front();
    Subgraph subgraph = prune ? Subgraph::receptive_field(backend, host_graph, outputs, architecture.depth(), mode)
                              : Subgraph::whole(backend, graph_.view(), architecture.depth(), mode);
    Input input = upload_input(backend, features, subgraph, mask_per_head);
    return passes_.emplace_back(PassData{std::move(subgraph), std::move(input)});
  };

  const Split& split = data.split;
  std::vector<int> training_outputs = split.train;
  if (recipe.validate_while_training) {
    training_outputs.insert(training_outputs.end(), split.validation.begin(), split.validation.end());
  }
  train_ = make_objective(backend, data, pass_for(training_outputs, Mode::kTraining), split.train);
  validation_ = make_objective(backend, data, pass_for(split.validation, Mode::kInference), split.validation);
  test_ = make_objective(backend, data, pass_for(split.test, Mode::kInference), split.test);
  if (recipe.validate_while_training) {
    validation_while_training_ = make_objective(backend, data, *train_.pass, split.validation);
  }
}

}  // namespace flashgat
