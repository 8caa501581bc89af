#pragma once

#include <cstdint>

#include "kernels/common/host_device.h"

namespace flashgat {

struct EdgeRules {
  bool undirected = false;        ///< Adds the reverse of every edge but a loop.
  bool self_loops = false;        ///< Replaces the given loops by one for each node that is both source and target.
  bool merge_duplicates = false;  ///< Keeps one of each set of parallel edges.
};

struct Edge {
  int source = -1;
  int target = -1;

  FLASHGAT_HOST_DEVICE bool exists() const { return target >= 0; }
};

/// A view of unsorted edges in a back end's memory. Under its rules it stands for a longer list of candidates: the
/// given edges, then their reverses, then the added loops.
struct EdgeList {
  const int* sources = nullptr;
  const int* targets = nullptr;
  std::int64_t num_edges = 0;
  int num_sources = 0;
  int num_targets = 0;
  EdgeRules rules;

  FLASHGAT_HOST_DEVICE std::int64_t first_loop() const { return rules.undirected ? 2 * num_edges : num_edges; }
  FLASHGAT_HOST_DEVICE std::int64_t num_candidates() const {
    const int num_loops = num_sources < num_targets ? num_sources : num_targets;
    return first_loop() + (rules.self_loops ? num_loops : 0);
  }

  FLASHGAT_HOST_DEVICE bool in_range(std::int64_t edge) const {
    return sources[edge] >= 0 && sources[edge] < num_sources && targets[edge] >= 0 && targets[edge] < num_targets;
  }

  /// The edge does not exist where the rules drop it, or where it is out of range.
  FLASHGAT_HOST_DEVICE Edge candidate(std::int64_t index) const {
    if (index >= first_loop()) {
      const int node = static_cast<int>(index - first_loop());
      return {node, node};
    }
    const bool reversed = index >= num_edges;
    const std::int64_t edge = reversed ? index - num_edges : index;
    if (!in_range(edge) || (sources[edge] == targets[edge] && (rules.self_loops || reversed))) return {};
    return reversed ? Edge{targets[edge], sources[edge]} : Edge{sources[edge], targets[edge]};
  }
};

}  // namespace flashgat
