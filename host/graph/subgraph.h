#pragma once

#include <cstdint>
#include <vector>

#include "host/graph/sampler.h"

namespace flashgat {

/// Only training needs transposes.
enum class Mode : std::uint8_t { kInference, kTraining };

/// A neighbourhood in back-end memory, as a block for each layer. A block's targets are the first of its sources, and
/// are the next block's sources.
class Subgraph {
 public:
  /// With `keeps_edge_ids`, dropout draws as it would on the whole graph. Without, an edge's id is its position.
  Subgraph(Backend& backend, const Neighbourhood& field, Mode mode, bool keeps_edge_ids);

  const std::vector<Block>& blocks() const { return blocks_; }
  /// The node of each row; null where every row is its own node.
  const int* node_ids() const { return node_ids_.data(); }

 private:
  Csr keep(CsrBuffers matrix) { return storage_.emplace_back(std::move(matrix)).view(); }

  std::vector<Block> blocks_;
  Buffer<int> node_ids_;
  std::vector<CsrBuffers> storage_;
};

}  // namespace flashgat
