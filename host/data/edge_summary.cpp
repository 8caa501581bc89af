#include "host/data/edge_summary.h"

#include <fmt/format.h>

#include <cmath>

namespace flashgat {

std::vector<EdgeSummary> summarise_edges(const LabelledGraph& graph,
                                         const std::vector<std::pair<std::string, int>>& averaged) {
  std::vector<EdgeSummary> summaries;
  const std::size_t width = 1 + averaged.size();
  const auto summarise = [&](std::string_view direction, const std::vector<int>& nodes, const std::vector<int>& given) {
    std::vector<double> sums(graph.num_nodes() * width);
    for (int edge = 0; edge < std::ssize(nodes); ++edge) {
      double* row = &sums[nodes[edge] * width];
      ++*row;
      for (const auto& [name, column] : averaged)
        *++row += graph.edge_features.row(given.empty() ? edge : given[edge])[column];
    }
    for (std::size_t at = 0; at < width; ++at) {
      EdgeSummary& summary =
          summaries.emplace_back(EdgeSummary{at == 0 ? fmt::format("number of edges{}", direction)
                                                     : fmt::format("mean {}{}", averaged[at - 1].first, direction)});
      for (std::size_t first = 0; first < sums.size(); first += width)
        summary.values.push_back(at == 0 ? std::log1p(sums[first]) : sums[first + at] / std::max(sums[first], 1.0));
    }
  };
  if (graph.undirected) {
    const DirectedEdges both = graph.directed_edges();
    summarise("", both.edges.targets, both.given);
  } else {
    summarise(" in", graph.edges.targets, {});
    summarise(" out", graph.edges.sources, {});
  }
  return summaries;
}

}  // namespace flashgat
