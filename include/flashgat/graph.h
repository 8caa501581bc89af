#pragma once

#include <cstdint>
#include <optional>

#include "flashgat/context.h"

namespace flashgat {

/// Edges on a context's device, in any order. Messages flow from source to target, and parallel edges all count.
struct Edges {
  Indices sources = {};
  Indices targets = {};
  std::int64_t num_edges = 0;
  std::int64_t num_nodes = 0;
  /// For a bipartite graph, whose `num_nodes` counts the sources.
  std::optional<std::int64_t> num_targets = std::nullopt;
  /// In place of `targets`, for CSR: target i has the edges from offsets[i] up to offsets[i + 1].
  Indices offsets = {};

  /// Optional counts on the device, which are read when the work runs. The counts above are then limits, by which
  /// every buffer is sized, and rows of a result past the live count are unspecified. Not for a backward pass.
  const std::int32_t* live_edges = nullptr;
  const std::int32_t* live_nodes = nullptr;
  const std::int32_t* live_targets = nullptr;  ///< For a bipartite graph.

  /// Optional, on the device: receives 0, or 1 if an index, offset or count is out of range. Bad edges are left out,
  /// and Context::check names the first. On the CPU without a status, the call itself throws BadIndex.
  std::int32_t* status = nullptr;
};

struct GraphOptions {
  bool self_loops = true;  ///< Replaces the given loops by one for each node that is both a source and a target.
  bool backward = false;   ///< Plans for the backward pass too. Such a plan also serves with this unset.
  bool edge_ids = true;    ///< Half of a plan's memory, which only edge features, weights and dropout need.
};

/// Edges, sorted and scheduled. It keeps no pointer to them, never changes, and may be shared by the contexts of a
/// device once its planning has run.
struct Graph {
  std::int64_t num_sources = 0;
  std::int64_t num_targets = 0;
  std::int64_t num_edges = 0;  ///< As given.
  GraphOptions options = {};
  Memory memory = {};

  std::int64_t num_loops() const {
    return !options.self_loops ? 0 : num_sources < num_targets ? num_sources : num_targets;
  }
  /// Attention weights have a row for each given edge, in order, and then one for each added loop.
  std::int64_t num_weights() const { return num_edges + num_loops(); }
};

/// Plans into `memory`, or else into a new block.
Graph plan(Context& context, const Edges& edges, GraphOptions options = {}, Memory memory = {});
/// Reads only the counts. The result is enough for any smaller ones too.
MemoryNeeds plan_needs(Context& context, const Edges& edges, GraphOptions options = {});

}  // namespace flashgat
