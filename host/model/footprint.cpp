#include "host/model/footprint.h"

namespace flashgat {
namespace {

class UnusedBlas final : public Blas {
 public:
  void multiply(const DenseProduct& /*product*/) override { throw std::logic_error("a measured network was run"); }
};

std::size_t matrix_bytes(const Csr& matrix, bool with_ids) {
  return sizeof(int) * (matrix.num_rows + std::size_t{with_ids ? 2U : 1U} * matrix.num_entries) +
         sizeof(Task) * matrix.num_tasks;
}

}  // namespace

std::vector<BlockSize> block_sizes(const Neighbourhood& field) {
  std::vector<BlockSize> sizes;
  for (int layer = 0; layer < field.depth(); ++layer)
    sizes.push_back({field.num_sources(layer), field.num_targets(layer), field.num_edges(layer)});
  return sizes;
}

std::size_t pass_bytes(Backend& backend, const PreparedGraph& graph, const ParameterLayout& layout,
                       const std::vector<BlockSize>& sizes, Precision precision,
                       const std::optional<DropoutPlan>& dropout, int first_layer) {
  const Architecture& architecture = layout.architecture();
  const bool trains = dropout.has_value();
  const auto [num_rows, num_targets, num_edges] = sizes.front();
  std::size_t bytes = sizeof(float) * num_edges * architecture.num_edge_inputs();
  std::vector<Block> blocks;
  for (const BlockSize& size : sizes) {
    const Block& block = blocks.emplace_back(
        Block{backend.with_schedule_limits({size.num_targets, size.num_sources, size.num_edges}),
              trains ? backend.with_schedule_limits({size.num_sources, size.num_targets, size.num_edges}) : Csr{}});
    bytes += matrix_bytes(block.incoming, trains) + matrix_bytes(block.outgoing, true);
  }

  const Features& features = graph.data().features;
  Input input;
  if (first_layer == 0 && projects_sparsely(features, architecture)) {
    input = SparseInput{.matrix = {.num_rows = num_rows}};
    // A column and a value; in training also an id, the same transposed, and dropout's draws.
    const std::size_t per_entry = trains ? 28 : 8;
    bytes += per_entry * features.values.size() / std::max(graph.num_nodes(), 1) * num_rows + sizeof(Task) * num_rows;
  } else {
    bytes += sizeof(float) * num_rows * architecture.input_shape(first_layer).width();
  }

  UnusedBlas blas;
  Arena unused;
  float* parameters = unused.take<float>(layout.size());
  const RandomClock clock;
  const Network network({backend, blas}, layout, parameters, {blocks, input, first_layer}, Arena(), precision,
                        trains ? TrainingSetup{parameters, *dropout, &clock} : TrainingSetup{});
  return bytes + network.arena().bytes_needed() + sizeof(float) * network.arena().merge.partials;
}

}  // namespace flashgat
