#include "host/model/layerwise.h"

#include <bit>

#include "host/model/footprint.h"

namespace flashgat {
namespace {

/// The largest block of a layer that fits its share of the memory, with the bytes that it takes.
std::pair<BlockSize, std::size_t> largest_block(Backend& backend, const PreparedGraph& graph,
                                                const ParameterLayout& layout, Precision precision, int layer) {
  // A share of the total, not of what is free, cuts the blocks, and so rounds the results, alike on every run. Only a
  // device that is mostly taken gets less.
  const MemorySize memory = backend.memory();
  const std::size_t usable = memory.total - std::min(memory.total, blas_bytes(backend.device()));
  const std::size_t budget = std::min(usable / 4, std::bit_floor(memory.available / 2));
  for (BlockSize size{0, graph.num_nodes(), static_cast<int>(graph.edges().columns.size())};;
       size = {0, ceil_div(size.num_targets, 2), ceil_div(size.num_edges, 2)}) {
    size.num_sources =
        static_cast<int>(std::min<std::int64_t>(graph.num_nodes(), std::int64_t{size.num_targets} + size.num_edges));
    const std::size_t bytes = pass_bytes(backend, graph, layout, {size}, precision, std::nullopt, layer);
    if (bytes <= budget || size.num_targets <= 1) return {size, bytes};
  }
}

}  // namespace

Layerwise::Layerwise(Compute compute, const PreparedGraph& graph, const ParameterLayout& layout, Precision precision,
                     int max_targets)
    : compute_(compute),
      graph_(graph),
      layout_(layout),
      precision_(precision),
      max_targets_(max_targets > 0 ? max_targets : graph.num_nodes()),
      sampler_(graph.edges()) {}

std::size_t Layerwise::block_bytes(Backend& backend, const PreparedGraph& graph, const ParameterLayout& layout,
                                   Precision precision) {
  std::size_t bytes = 0;
  for (int layer = 0; layer < layout.architecture().depth(); ++layer)
    bytes = std::max(bytes, largest_block(backend, graph, layout, precision, layer).second);
  return bytes;
}

std::vector<int> Layerwise::with_sources(std::span<const int> targets) const {
  const HostCsr& edges = graph_.edges();
  std::vector<bool> needed(graph_.num_nodes());
  for (const int target : targets) {
    needed[target] = true;
    for (int at = edges.offsets[target]; at < edges.offsets[target + 1]; ++at) needed[edges.columns[at]] = true;
  }
  std::vector<int> nodes = first_nodes(graph_.num_nodes());
  std::erase_if(nodes, [&](int node) { return !needed[node]; });
  return nodes;
}

Matrix Layerwise::run_layer(const float* parameters, int layer, const Matrix& inputs, std::span<const int> targets) {
  Backend& backend = compute_.backend;
  backend.recycle_memory();
  const BlockSize limit = largest_block(backend, graph_, layout_, precision_, layer).first;
  const int width = layout_.architecture().layers[layer].output_shape().width();
  Matrix outputs = Matrix::filled(graph_.num_nodes(), width);
  while (!targets.empty()) {
    std::size_t count = 1;
    for (std::int64_t edges = graph_.edges().row_length(targets[0]);
         count < std::min<std::size_t>(targets.size(), std::min(limit.num_targets, max_targets_)) &&
         (edges += graph_.edges().row_length(targets[count])) <= limit.num_edges;)
      ++count;
    const PassData pass = [&] {
      Neighbourhood field = sampler_.receptive_field(targets.first(count), 1);
      if (layer == 0) return PassData(backend, graph_.gather(std::move(field), Mode::kInference), Mode::kInference);
      HostPass hidden{{}, {inputs.select(field.nodes)}, graph_.edge_features_of(field)};
      hidden.field = std::move(field);
      return PassData(backend, hidden, Mode::kInference);
    }();
    Network network(compute_, layout_, parameters, {pass, layer}, Arena(backend), precision_);
    network.forward();
    const Matrix rows{width, backend.read(network.logits(), count * width)};
    for (std::size_t row = 0; row < count; ++row) std::ranges::copy(rows.row(row), outputs.row(targets[row]).begin());
    targets = targets.subspan(count);
  }
  backend.recycle_memory();
  return outputs;
}

Matrix Layerwise::run(const float* parameters, std::span<const int> nodes, Matrix* embeddings) {
  const Architecture& architecture = layout_.architecture();
  const int last = architecture.depth() - 1;
  std::vector<std::vector<int>> targets(last + 1);
  targets[last].assign(nodes.begin(), nodes.end());
  for (int layer = last; layer > 0; --layer) targets[layer - 1] = with_sources(targets[layer]);

  Matrix rows;
  for (int layer = 0; layer <= last; ++layer) {
    if (layer == last && embeddings != nullptr) {
      *embeddings = last > 0
                        ? rows.select(nodes)
                        : scaled_rows(graph_.data().features, architecture, nodes, architecture.input_shape(0).width());
    }
    rows = run_layer(parameters, layer, rows, targets[layer]);
  }
  return rows.select(nodes);
}

}  // namespace flashgat
