#pragma once

#include <cstdint>
#include <vector>

#include "host/graph/labelled_graph.h"

namespace flashgat {

struct Degrees {
  int least = 0;
  int median = 0;
  double mean = 0;
  int most = 0;
};

/// Of the edges as they were read, but for the degrees, which are as a model sees them and leave out loops.
struct GraphStatistics {
  explicit GraphStatistics(const LabelledGraph& graph);

  Degrees incoming;
  Degrees outgoing;
  std::int64_t loops = 0;
  std::int64_t duplicates = 0;  ///< Edges with the same source and target as an earlier one.
  int isolated = 0;             ///< Nodes without an edge to or from another.
};

/// The directed edges that a model sees, without the loops that it adds.
std::int64_t count_edges(const LabelledGraph& graph, bool replaces_loops);

}  // namespace flashgat
