// Checks a result on a graph of any size, by giving the reference a few targets with all of their edges.
#pragma once

#include <string_view>
#include <vector>

#include "bench/inputs/graphs.h"
#include "kernels/reference/comparison.h"

namespace flashgat::bench {

class Sample {
 public:
  Sample(Backend& backend, const BenchGraph& graph);

  /// Its nodes are numbered with the sampled targets first. Only those have edges.
  const reference::Graph& graph() const { return graph_; }
  std::size_t num_targets() const { return num_targets_; }
  std::size_t num_nodes() const { return nodes_.size(); }

  /// The position in the plan of each of its edges.
  const std::vector<int>& positions() const { return positions_; }

  /// The unpadded rows of the first `count` nodes.
  reference::Values rows(const float* table, HeadShape shape, std::size_t count) const;
  /// The same from a table without padding.
  reference::Values plain_rows(const float* table, int width, std::size_t count) const;
  reference::Values scores(const float* table, HeadShape shape, std::size_t count) const;
  /// Writes the rows of the sampled targets.
  void write_targets(float* table, HeadShape shape, const reference::Values& values) const;
  void write_plain_targets(float* table, int width, const reference::Values& values) const;

 private:
  Backend& backend_;
  std::vector<int> nodes_;
  std::vector<int> positions_;
  std::size_t num_targets_ = 0;
  reference::Graph graph_;
};

/// Fills a table with values from -bound to bound. Padding is left zero.
void fill_random(Backend& backend, float* table, std::size_t num_rows, HeadShape shape, float bound = 1);

/// Throws Error unless `actual` is the start of `expected`, to what the precision allows.
void require_close(std::string_view what, const reference::Values& actual, reference::Sums expected,
                   Precision precision = Precision::kFloat32);

}  // namespace flashgat::bench
