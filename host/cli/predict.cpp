#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/api/model.h"
#include "host/cli/commands.h"
#include "host/cli/files.h"
#include "host/cli/prediction_files.h"
#include "host/data/unlabelled_graph.h"
#include "host/model/model_file.h"
#include "host/support/files.h"
#include "host/support/text.h"
#include "kernels/cpu/memory.h"
#include "kernels/devices.h"

namespace flashgat::cli {
namespace {

/// A data set as training sees it, but for the loops, which are the model's affair.
UnlabelledGraph prepared(const LabelledGraph& task) {
  UnlabelledGraph graph{task.num_nodes(), task.features.num_features()};
  std::vector<int> nodes(graph.num_nodes);
  std::iota(nodes.begin(), nodes.end(), 0);
  graph.features = task.features.with_unit_rows().dense_rows(nodes, graph.num_features);
  const auto host = make_cpu_backend(1);
  const CsrBuffers plan =
      plan_graph(*host, task.edges, graph.num_nodes, graph.num_nodes, {.undirected = true, .merge_duplicates = true});
  const Csr edges = plan.view();
  for (const int node : nodes) {
    for (int at = edges.offsets[node]; at < edges.offsets[node + 1]; ++at) graph.edges.add(edges.columns[at], node);
  }
  return graph;
}

struct Results {
  Matrix logits;
  Matrix embeddings;
  std::vector<Matrix> attention;
};

Results compute(Context& context, const Model& model, const UnlabelledGraph& graph, const PredictOptions& options) {
  std::vector<std::pair<Matrix*, Memory>> wanted;
  const auto result = [&](Matrix& matrix, std::size_t num_rows, int num_columns) -> Rows {
    matrix.num_columns = num_columns;
    cpu::require_memory(num_rows * num_columns * sizeof(float));
    return wanted.emplace_back(&matrix, context.allocate(num_rows * num_columns * sizeof(float))).second.as<float>();
  };
  Results results{.attention = std::vector<Matrix>(options.attention.empty() ? 0 : model.attention_heads().size())};
  std::vector<Rows> attention;
  const std::size_t num_weights = graph.edges.size() + (model.adds_self_loops() ? graph.num_nodes : 0);
  for (Matrix& layer : results.attention)
    attention.push_back(result(layer, num_weights, model.attention_heads()[attention.size()]));

  const Memory sources = context.upload(graph.edges.sources);
  const Memory targets = context.upload(graph.edges.targets);
  const Memory features = context.upload(graph.features);
  const Memory edge_features = context.upload(graph.edge_features);
  model.predict(
      context,
      {.edges = {sources.as<int>(), targets.as<int>(), std::ssize(graph.edges.sources), graph.num_nodes},
       .features = features.as<float>(),
       .logits = result(results.logits, graph.num_nodes, model.num_outputs()),
       .edge_features = edge_features.as<float>(),
       .embeddings =
           options.embeddings.empty() ? Rows{} : result(results.embeddings, graph.num_nodes, model.embedding_width()),
       .attention = attention});
  context.check();
  for (const auto& [matrix, memory] : wanted) matrix->values = context.download<float>(memory);
  if (!std::ranges::all_of(results.logits.values, [](float logit) { return std::isfinite(logit); }))
    throw Error("the logits are not finite: the features or the weights are too large for this precision");
  return results;
}

/// Says nothing unless the data's classes can be matched with the model's outputs.
void print_accuracy(Console& console, const LabelledGraph& task, const Matrix& logits,
                    const std::vector<std::string>& classes) {
  if (task.split.test.empty() || std::ssize(classes) != logits.num_columns) return;
  const auto right = std::ranges::count_if(task.split.test, [&](int node) {
    return classes[logits.largest_in(node)] == task.class_names[task.labels[node]];
  });
  console.line("result", fmt::format("test accuracy {:.1f}%",
                                     100.0 * static_cast<double>(right) / static_cast<double>(task.split.test.size())));
}

void check_files(const PredictOptions& options) {
  const std::vector<NamedPath> outputs{
      {"--out", options.out}, {"--embeddings", options.embeddings}, {"--attention", options.attention}};
  check_outputs(outputs, {{"the model", options.model}, {"the data", options.data}});
  for (const auto& [flag, path] : outputs) {
    if (extension_of(path) == ".npz") throw Error(fmt::format("{} writes .csv or .npy, not .npz", flag));
  }
}

}  // namespace

void run_predict(const PredictOptions& options) {
  Console console(stderr);  // An output may be standard output.
  check_files(options);
  Imported stored = load_or_import(options.model);
  const Architecture architecture = stored.model.architecture;
  DeviceChoice device = choose_device(options.machine.device, options.machine.threads);
  const std::string device_line = device.describe();
  Context context = context_on(std::move(device.backend));
  const Model model = make_model(context, std::move(stored.model), options.machine.precision);
  console.line("model", architecture.summary());
  if (!stored.names.empty()) console.line("note", kStateDictNote);

  const bool is_npz = extension_of(options.data) == ".npz";
  const Dataset dataset = is_npz ? Dataset{} : load_data(options.data, options.machine.data_dir, console);
  const UnlabelledGraph graph =
      is_npz ? read_npz_graph(options.data, model.num_edge_features() != 0) : prepared(dataset.graph);
  if (graph.num_features != model.num_features() || graph.num_edge_features != model.num_edge_features()) {
    throw Error(fmt::format("the model takes {} node features and {} edge features, but the data has {} and {}",
                            model.num_features(), model.num_edge_features(), graph.num_features,
                            graph.num_edge_features));
  }
  console.line("data",
               fmt::format("{} nodes, {} edges, {}; features {}", with_commas(graph.num_nodes),
                           with_commas(std::ssize(graph.edges.sources)), is_npz ? "taken as given" : "made undirected",
                           !is_npz || architecture.unit_rows ? "scaled to sum to 1 for each node" : "taken as given"));
  console.lines("note", dataset.notes);
  console.line("device", device_line);

  const Results results = compute(context, model, graph, options);
  const bool borrows_classes = model.class_names().empty() && dataset.graph.num_classes() == model.num_outputs();
  const Names names{dataset.node_ids, borrows_classes ? dataset.graph.class_names : model.class_names()};
  if (borrows_classes) console.line("assumed", "the model names no classes, so its outputs are the data's, in order");
  print_accuracy(console, dataset.graph, results.logits, names.classes);
  const auto save = [&](const std::string& path, const std::string& contents) {
    write_file(path, contents);
    console.line("saved", path);
  };
  save(options.out, logits_file(options.out, results.logits, names));
  if (!options.embeddings.empty())
    save(options.embeddings, embeddings_file(options.embeddings, results.embeddings, names));
  if (!options.attention.empty())
    save(options.attention, attention_file(options.attention, results.attention, graph.edges,
                                           model.adds_self_loops() ? graph.num_nodes : 0, names));
}

}  // namespace flashgat::cli
