#include "host/graph/subgraph.h"

namespace flashgat {

Subgraph::Subgraph(Backend& backend, const Neighbourhood& field, Mode mode, bool keeps_edge_ids) {
  const HostCsr& edges = field.edges;
  const bool trains = mode == Mode::kTraining;
  for (int layer = 0; layer < field.depth(); ++layer) {
    if (layer > 0 && field.num_targets(layer) == field.num_sources(layer - 1)) {
      blocks_.push_back(blocks_.back());
      continue;
    }
    const int num_edges = field.num_edges(layer);
    CsrBuffers matrix{.num_rows = field.num_targets(layer),
                      .num_columns = field.num_sources(layer),
                      .offsets = backend.upload(std::span(edges.offsets).first(field.num_targets(layer) + 1)),
                      .columns = backend.upload(std::span(edges.columns).first(num_edges))};
    if (trains && keeps_edge_ids && !field.is_whole) matrix.ids = backend.upload(std::span(edges.ids).first(num_edges));
    backend.schedule(matrix);
    const Csr incoming = keep(std::move(matrix));
    blocks_.push_back({incoming, trains ? keep(backend.transpose(incoming)) : Csr{}});
  }
  if (trains && !field.is_whole) node_ids_ = backend.upload(field.nodes);
}

}  // namespace flashgat
