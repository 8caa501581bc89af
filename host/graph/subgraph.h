#pragma once

#include <cstdint>
#include <vector>

#include "host/graph/graph.h"

namespace flashgat {

/// Only training needs transposes.
enum class Mode : std::uint8_t { kInference, kTraining };

/// The part of a graph that a stack of layers computes on, with its nodes renumbered as rows. A block's targets are
/// the first of its sources, and are the next block's sources.
class Subgraph {
 public:
  /// Every layer sees all of `graph`, which must outlive the result.
  static Subgraph whole(Backend& backend, const Csr& graph, int depth, Mode mode);

  /// Each layer sees only what can reach `outputs`, which are distinct and become the last layer's targets. Nodes and
  /// edges keep their ids, so the outputs are those of the whole graph even under dropout.
  static Subgraph receptive_field(Backend& backend, const HostCsr& graph, const std::vector<int>& outputs, int depth,
                                  Mode mode);

  Mode mode() const { return mode_; }
  const std::vector<Block>& blocks() const { return blocks_; }
  /// The node of each row.
  const std::vector<int>& nodes() const { return nodes_; }
  /// The same in back-end memory; null where every row is its own node.
  const int* node_ids() const { return node_ids_.data(); }

 private:
  explicit Subgraph(Mode mode) : mode_(mode) {}
  Csr keep(CsrBuffers matrix) { return storage_.emplace_back(std::move(matrix)).view(); }
  Block make_block(Backend& backend, const Csr& incoming);

  Mode mode_;
  std::vector<Block> blocks_;
  std::vector<int> nodes_;
  Buffer<int> node_ids_;
  std::vector<CsrBuffers> storage_;
};

}  // namespace flashgat
