#include "host/model/prepared_graph.h"

#include <fmt/format.h>

#include "flashgat/error.h"
#include "kernels/devices.h"

namespace flashgat {

void require_same_inputs(const LabelledGraph& data, const Architecture& architecture) {
  if (data.features.num_features() == architecture.num_inputs &&
      data.edge_features.num_columns == architecture.num_edge_inputs())
    return;
  throw Error(fmt::format("the model takes {} node features and {} edge features, but the data has {} and {}",
                          architecture.num_inputs, architecture.num_edge_inputs(), data.features.num_features(),
                          data.edge_features.num_columns));
}

PassData::PassData(Backend& backend, const HostPass& pass, Mode mode)
    // Ids index the edge features too, and those of a pruned pass are kept together.
    : subgraph(backend, pass.field, mode, pass.edge_features.num_columns == 0),
      input(upload_input(backend, pass.input, mode)),
      edge_features(backend.upload(pass.edge_features.values)) {}

PreparedGraph::PreparedGraph(Backend& planner, const LabelledGraph& data, Architecture architecture)
    : data_(data), architecture_(std::move(architecture)) {
  require_same_inputs(data, architecture_);
  const bool has_features = data.edge_features.num_columns != 0;
  edges_ = download_csr(planner, plan_graph(planner, data.edges, data.num_nodes(), data.num_nodes(),
                                            data.edge_rules(architecture_.self_loops), has_features)
                                     .view());
  if (has_features) place_edge_features();
}

void PreparedGraph::place_edge_features() {
  const int width = data_.edge_features.num_columns;
  edge_features_ = Matrix::filled(edges_.ids.size(), width);
  for (std::size_t at = 0; at < edges_.ids.size(); ++at) {
    const int given = data_.given_edge(edges_.ids[at]);
    if (given < 0) continue;
    std::ranges::copy(data_.edge_features.row(given), edge_features_.row(at).begin());
    architecture_.edge_scaling.apply(edge_features_.row(at));
  }
  edges_.ids = std::vector<int>();
  if (!architecture_.self_loops) return;

  // Filled from all of a node's edges, so that a sample of them sees the loop that inference will.
  const LayerSpec& layer = *std::ranges::find(architecture_.layers, width, &LayerSpec::edge_inputs);
  const auto host = make_cpu_backend();
  const CsrBuffers scheduled = upload_csr(*host, edges_);
  Matrix loops = Matrix::filled(num_nodes(), width);
  host->reduce_edges({.incoming = scheduled.view(),
                      .skips_loops = true,
                      .fill = layer.fill,
                      .constant = layer.fill_value,
                      .width = width,
                      .rows = edge_features_.values.data(),
                      .row_stride = width,
                      .results = loops.values.data(),
                      .result_stride = width});
  for (int node = 0; node < num_nodes(); ++node) {
    const auto first = edges_.columns.begin() + edges_.offsets[node];
    const auto loop = std::lower_bound(first, first + edges_.row_length(node), node);
    std::ranges::copy(loops.row(node), edge_features_.row(loop - edges_.columns.begin()).begin());
  }
}

Matrix PreparedGraph::edge_features_of(const Neighbourhood& field) const {
  return field.is_whole || edge_features_.num_columns == 0 ? edge_features_ : edge_features_.select(field.edges.ids);
}

HostPass PreparedGraph::gather(Neighbourhood field, Mode mode, bool mask_per_head) const {
  HostInput input = gather_input(data_.features, architecture_, field.nodes, mode, mask_per_head);
  Matrix edge_features = edge_features_of(field);
  return {std::move(field), std::move(input), std::move(edge_features)};
}

}  // namespace flashgat
