#include "host/graph/statistics.h"

#include <numeric>

#include "kernels/devices.h"

namespace flashgat {
namespace {

Degrees describe_degrees(std::vector<int> counts) {
  if (counts.empty()) return {};
  const auto middle = counts.begin() + std::ssize(counts) / 2;
  std::ranges::nth_element(counts, middle);
  return {std::ranges::min(counts), *middle,
          std::reduce(counts.begin(), counts.end(), 0.0) / static_cast<double>(counts.size()),
          std::ranges::max(counts)};
}

std::int64_t count_planned(const LabelledGraph& graph, EdgeRules rules) {
  return plan_graph(*make_cpu_backend(), graph.edges, graph.num_nodes(), graph.num_nodes(), rules).view().num_entries;
}

std::int64_t count_loops(const HostEdges& edges) {
  return std::transform_reduce(edges.sources.begin(), edges.sources.end(), edges.targets.begin(), std::int64_t{0},
                               std::plus(), std::equal_to());
}

}  // namespace

GraphStatistics::GraphStatistics(const LabelledGraph& graph)
    : loops(count_loops(graph.edges)),
      duplicates(std::ssize(graph.edges.sources) - count_planned(graph, {.merge_duplicates = true})) {
  const DirectedEdges both = graph.undirected ? graph.directed_edges() : DirectedEdges{};
  const HostEdges& edges = graph.undirected ? both.edges : graph.edges;
  std::vector<int> in(graph.num_nodes());
  std::vector<int> out(graph.num_nodes());
  for (std::size_t edge = 0; edge < edges.size(); ++edge) {
    if (edges.sources[edge] == edges.targets[edge]) continue;
    ++in[edges.targets[edge]];
    ++out[edges.sources[edge]];
  }
  for (int node = 0; node < graph.num_nodes(); ++node) isolated += in[node] == 0 && out[node] == 0 ? 1 : 0;
  incoming = describe_degrees(std::move(in));
  outgoing = describe_degrees(std::move(out));
}

std::int64_t count_edges(const LabelledGraph& graph, bool replaces_loops) {
  if (graph.undirected)
    return count_planned(graph, graph.edge_rules(replaces_loops)) - (replaces_loops ? graph.num_nodes() : 0);
  return std::ssize(graph.edges.sources) - (replaces_loops ? count_loops(graph.edges) : 0);
}

}  // namespace flashgat
