#pragma once

#include "bench/cases/case.h"
#include "bench/cases/sample.h"
#include "host/model/model.h"
#include "kernels/reference/layer.h"

namespace flashgat::bench {

/// A benchmark's graph as a user of the library has it: 64-bit edges in no order and without loops, and features.
class RawGraph {
 public:
  explicit RawGraph(const Setting& setting);

  const Edges& edges() const { return edges_; }
  const float* features() const { return features_.as<float>(); }
  /// Null if the setting has none.
  const float* edge_features() const { return edge_features_.as<float>(); }
  /// For a case that has planned them and times what follows.
  void release_edges() { indices_ = {}; }

  /// The reference's pass over a sample, from a table of the layer's inputs. The layer must outlive it.
  reference::LayerPass reference_pass(const reference::Layer& layer, const Sample& sample, const float* inputs,
                                      int width) const;

 private:
  Backend& backend_;
  int edge_width_;
  std::vector<int> ids_;  // Of each entry of the benchmark's plan; negative for a loop.
  Memory indices_;
  Memory features_;
  Memory edge_features_;
  Edges edges_;
};

/// With the tensors whose names start with `prefix`.
reference::Layer reference_layer(const LayerSpec& spec, const Tensors& tensors, const std::string& prefix);

/// A table without padding, of values from -1 to 1.
Memory random_table(Context& context, Backend& backend, std::size_t num_rows, int width);

}  // namespace flashgat::bench
