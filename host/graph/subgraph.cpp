#include "host/graph/subgraph.h"

#include <algorithm>
#include <numeric>

namespace flashgat {

Block Subgraph::make_block(Backend& backend, const Csr& incoming) {
  return {incoming, mode_ == Mode::kTraining ? keep(backend.transpose(incoming)) : Csr{}};
}

Subgraph Subgraph::whole(Backend& backend, const Csr& graph, int depth, Mode mode) {
  Subgraph result(mode);
  result.blocks_.assign(depth, result.make_block(backend, graph));
  result.nodes_.resize(graph.num_rows);
  std::iota(result.nodes_.begin(), result.nodes_.end(), 0);
  return result;
}

Subgraph Subgraph::receptive_field(Backend& backend, const HostCsr& graph, const std::vector<int>& outputs, int depth,
                                   Mode mode) {
  constexpr int kUnreached = -1;
  Subgraph result(mode);
  std::vector<int>& nodes = result.nodes_;
  std::vector<int> rows(graph.num_rows(), kUnreached);
  const auto append = [&](std::vector<int> reached) {
    // Rows of equal length side by side make the CPU's loop exits predictable.
    const auto degree = [&](int node) { return std::pair(graph.offsets[node + 1] - graph.offsets[node], node); };
    std::ranges::sort(reached, {}, degree);
    for (const int node : reached) {
      rows[node] = static_cast<int>(nodes.size());
      nodes.push_back(node);
    }
  };
  append(outputs);

  // From the last layer back. Each layer's matrix is the next one's with rows added for the newly reached nodes.
  HostCsr edges;
  for (int hop = 0; hop < depth; ++hop) {
    const int first_target = edges.num_rows();
    const int num_targets = static_cast<int>(nodes.size());
    if (first_target == num_targets && hop > 0) {
      result.blocks_.push_back(result.blocks_.back());
      continue;
    }
    std::vector<int> reached;
    for (int row = first_target; row < num_targets; ++row) {
      for (int at = graph.offsets[nodes[row]]; at < graph.offsets[nodes[row] + 1]; ++at) {
        const int source = graph.columns[at];
        edges.columns.push_back(source);
        if (mode == Mode::kTraining) edges.ids.push_back(at);
        if (rows[source] != kUnreached) continue;
        rows[source] = 0;  // Marks it until it is appended.
        reached.push_back(source);
      }
      edges.end_row();
    }
    append(std::move(reached));
    for (std::size_t at = edges.offsets[first_target]; at < edges.columns.size(); ++at) {
      edges.columns[at] = rows[edges.columns[at]];
    }
    edges.num_columns = static_cast<int>(nodes.size());
    result.blocks_.push_back(result.make_block(backend, result.keep(upload_csr(backend, edges))));
  }
  std::ranges::reverse(result.blocks_);
  result.node_ids_ = backend.upload(nodes);
  return result;
}

}  // namespace flashgat
