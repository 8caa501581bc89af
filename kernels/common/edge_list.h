#pragma once

#include <cstdint>

#include "flashgat/types.h"
#include "kernels/common/host_device.h"

namespace flashgat {

struct EdgeRules {
  bool undirected = false;        ///< Adds the reverse of every edge but a loop.
  bool self_loops = false;        ///< Replaces the given loops by one for each node that is both source and target.
  bool merge_duplicates = false;  ///< Keeps the first of each set of parallel edges. Needs `sorted`.
  bool sorted = false;            ///< Puts each target's sources in ascending order, not in the given one.
};

struct Edge {
  int source = -1;
  int target = -1;

  FLASHGAT_HOST_DEVICE bool exists() const { return target >= 0; }
};

struct GraphCounts {
  int num_sources = 0;
  int num_targets = 0;
  std::int64_t num_edges = 0;
};

/// The first thing that is wrong with an EdgeList.
struct EdgeFault {
  enum class Kind : std::uint8_t { kNone, kCounts, kOffset, kEdge };

  Kind kind = Kind::kNone;
  GraphCounts counts;
  std::int64_t index = 0;  ///< Of the edge or offset.
  std::int64_t source = 0;
  std::int64_t target = 0;  ///< Or the offset's value.
};

FLASHGAT_HOST_DEVICE inline std::int64_t index_at(const Indices& indices, std::int64_t position) {
  position *= indices.stride;
  return indices.wide ? static_cast<const std::int64_t*>(indices.data)[position]
                      : static_cast<const std::int32_t*>(indices.data)[position];
}

/// A view of unsorted edges in a back end's memory. Under its rules it stands for a longer list of candidates: the
/// given edges, then their reverses, then the added loops. An edge's id is its index in that list.
struct EdgeList {
  Indices sources;
  Indices targets;
  std::int64_t num_edges = 0;
  int num_sources = 0;
  int num_targets = 0;
  EdgeRules rules;
  bool compressed = false;  ///< Whether `targets` are the offsets of a CSR matrix with a row for each target.

  /// Optional counts in the back end's memory. The counts above are then only their limits.
  const int* live_sources = nullptr;
  const int* live_targets = nullptr;
  const int* live_edges = nullptr;

  FLASHGAT_HOST_DEVICE int num_loops() const {
    return !rules.self_loops ? 0 : num_sources < num_targets ? num_sources : num_targets;
  }
  FLASHGAT_HOST_DEVICE std::int64_t first_loop() const { return rules.undirected ? 2 * num_edges : num_edges; }
  FLASHGAT_HOST_DEVICE std::int64_t num_candidates() const { return first_loop() + num_loops(); }

  /// The list with its live counts, or an empty one if they are past their limits. The members below are for this.
  FLASHGAT_HOST_DEVICE EdgeList live() const {
    const GraphCounts counts = fits(stated_counts()) ? stated_counts() : GraphCounts{};
    return {sources, targets, counts.num_edges, counts.num_sources, counts.num_targets, rules, compressed};
  }

  /// The edge does not exist where the rules drop it, or where it is out of range. `likely_target` spares a search.
  FLASHGAT_HOST_DEVICE Edge candidate(std::int64_t index, int likely_target = -1) const {
    if (index >= first_loop()) {
      const int node = static_cast<int>(index - first_loop());
      return {node, node};
    }
    const bool reversed = index >= num_edges;
    const std::int64_t edge = reversed ? index - num_edges : index;
    const std::int64_t source = index_at(sources, edge);
    const std::int64_t target = target_of(edge, likely_target);
    if (!within(source, num_sources) || !within(target, num_targets)) return {};
    if (source == target && (rules.self_loops || reversed)) return {};
    return {static_cast<int>(reversed ? target : source), static_cast<int>(reversed ? source : target)};
  }

  /// Validation is a list of independent checks: one for each offset, and then one for each edge.
  FLASHGAT_HOST_DEVICE std::int64_t num_checks() const { return num_offsets() + num_edges; }
  FLASHGAT_HOST_DEVICE bool passes(std::int64_t check) const {
    if (check < num_offsets()) {
      const std::int64_t offset = index_at(targets, check);
      if (check == 0 && offset != 0) return false;
      return check == num_targets ? offset == num_edges : offset <= index_at(targets, check + 1);
    }
    const std::int64_t edge = check - num_offsets();
    return within(index_at(sources, edge), num_sources) && (compressed || within(index_at(targets, edge), num_targets));
  }

  /// For the list as given. `failed` is the first check that its live list failed, or negative for none.
  FLASHGAT_HOST_DEVICE EdgeFault fault(std::int64_t failed) const {
    const GraphCounts counts = stated_counts();
    if (!fits(counts)) return {EdgeFault::Kind::kCounts, counts};
    if (failed < 0) return {};
    const EdgeList list = live();
    if (failed < list.num_offsets()) return {EdgeFault::Kind::kOffset, counts, failed, 0, index_at(targets, failed)};
    const std::int64_t edge = failed - list.num_offsets();
    return {EdgeFault::Kind::kEdge, counts, edge, index_at(sources, edge), list.target_of(edge, -1)};
  }

 private:
  FLASHGAT_HOST_DEVICE static bool within(std::int64_t index, std::int64_t count) {
    return static_cast<std::uint64_t>(index) < static_cast<std::uint64_t>(count);
  }
  FLASHGAT_HOST_DEVICE std::int64_t num_offsets() const { return compressed ? num_targets + std::int64_t{1} : 0; }

  FLASHGAT_HOST_DEVICE GraphCounts stated_counts() const {
    return {live_sources != nullptr ? *live_sources : num_sources,
            live_targets != nullptr ? *live_targets : num_targets, live_edges != nullptr ? *live_edges : num_edges};
  }
  FLASHGAT_HOST_DEVICE bool fits(const GraphCounts& counts) const {
    return within(counts.num_sources, num_sources + 1) && within(counts.num_targets, num_targets + 1) &&
           within(counts.num_edges, num_edges + 1);
  }

  FLASHGAT_HOST_DEVICE std::int64_t target_of(std::int64_t edge, int likely) const {
    if (!compressed) return index_at(targets, edge);
    const auto ends_after = [&](int row) { return index_at(targets, row + 1) > edge; };
    if (likely >= 0 && ends_after(likely) && index_at(targets, likely) <= edge) return likely;
    return first_where(num_targets, ends_after);
  }
};

}  // namespace flashgat
