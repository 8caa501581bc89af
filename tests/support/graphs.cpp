#include "tests/support/graphs.h"

namespace flashgat::test {

HostEdges edges_of(std::initializer_list<std::pair<int, int>> pairs) {
  HostEdges edges;
  for (const auto& [source, target] : pairs) edges.add(source, target);
  return edges;
}

HostEdges random_edges(Random& random, int num_sources, int num_targets, const std::vector<int>& degrees) {
  const int hubs = static_cast<int>(degrees.size());
  const auto ordinary = [&](int count) { return hubs + random.below(count - hubs - 1); };
  std::vector<std::pair<int, int>> pairs;
  for (int hub = 0; hub < hubs; ++hub) {
    for (int edge = 0; edge < degrees[hub]; ++edge) {
      pairs.emplace_back(ordinary(num_sources), hub);
      // Only half of the ordinary targets hear from the hubs, so that the others stay short or empty.
      pairs.emplace_back(hub, ordinary((num_targets + hubs) / 2));
    }
  }
  for (int target = hubs; target + 1 < num_targets; ++target) {
    for (int left = random.below(5); left > 0; --left) pairs.emplace_back(ordinary(num_sources), target);
  }
  random.shuffle(pairs);
  HostEdges edges;
  for (const auto& [source, target] : pairs) edges.add(source, target);
  return edges;
}

reference::Graph reference_graph(Backend& backend, const Csr& incoming) {
  const HostCsr matrix = download_csr(backend, incoming);
  reference::Graph graph{static_cast<std::size_t>(matrix.num_columns), static_cast<std::size_t>(matrix.num_rows()),
                         matrix.columns};
  for (int row = 0; row < matrix.num_rows(); ++row) graph.targets.resize(matrix.offsets[row + 1], row);
  return graph;
}

LabelledGraph random_task(Random& random, int num_nodes, int num_features, int num_classes, float density) {
  LabelledGraph task{.features = {.pattern = {.num_columns = num_features}}};
  for (int label = 0; label < num_classes; ++label) task.class_names.push_back(std::to_string(label));
  for (int node = 0; node < num_nodes; ++node) {
    const int label = task.labels.emplace_back(node % num_classes);
    for (int feature = 0; feature < num_features; ++feature) {
      if (random.uniform() < density)
        task.features.add(feature, random.symmetric(1) + (feature % num_classes == label ? 1.0F : 0));
    }
    task.features.pattern.end_row();
    task.edges.add(node, random.below(num_nodes / num_classes) * num_classes + label);
    if (node % 3 == 0) task.edges.add(node, random.below(num_nodes));
    const int tenth = node * 10 / num_nodes;
    (tenth < 2 ? task.split.train : tenth < 5 ? task.split.validation : task.split.test).push_back(node);
  }
  return task;
}

}  // namespace flashgat::test
