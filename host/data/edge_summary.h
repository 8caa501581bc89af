#pragma once

#include <string>
#include <utility>
#include <vector>

#include "host/graph/labelled_graph.h"

namespace flashgat {

struct EdgeSummary {
  std::string name;
  std::vector<double> values;  ///< For each node.
};

/// What attention cannot see, since it takes a weighted mean of neighbours: how many edges a node has, as a logarithm,
/// and the means of the named columns of their features. A directed graph has each for both directions.
std::vector<EdgeSummary> summarise_edges(const LabelledGraph& graph,
                                         const std::vector<std::pair<std::string, int>>& averaged);

}  // namespace flashgat
