#include "bench/cases/raw_graph.h"

#include <numeric>

#include "host/support/random.h"

namespace flashgat::bench {

RawGraph::RawGraph(const Setting& setting) : backend_(setting.compute.backend), edge_width_(setting.edge_features) {
  const HostCsr plan = download_csr(backend_, setting.graph.incoming.view());
  const std::size_t count = plan.columns.size() - plan.num_rows();
  std::vector<int> shuffled(count);
  std::iota(shuffled.begin(), shuffled.end(), 0);
  Random(1, Random::Purpose::kData).shuffle(shuffled);
  std::vector<std::int64_t> indices(2 * count);
  auto next = shuffled.begin();
  for (int target = 0; target < plan.num_rows(); ++target) {
    for (int at = plan.offsets[target]; at < plan.offsets[target + 1]; ++at) {
      const int id = ids_.emplace_back(plan.columns[at] != target ? *next++ : -1);
      if (id < 0) continue;
      indices[id] = plan.columns[at];
      indices[count + id] = target;
    }
  }
  indices_ = setting.context.upload(indices);
  edges_ = {indices_.as<std::int64_t>(), indices_.as<std::int64_t>() + count, static_cast<std::int64_t>(count),
            plan.num_rows()};
  features_ = random_table(setting.context, backend_, plan.num_rows(), kLayerInputs);
  if (edge_width_ != 0) edge_features_ = random_table(setting.context, backend_, count, edge_width_);
}

reference::LayerPass RawGraph::reference_pass(const reference::Layer& layer, const Sample& sample, const float* inputs,
                                              int width) const {
  reference::Values features;
  for (const int position : sample.positions()) {
    if (edge_width_ == 0) break;
    // A loop's row is not read: the reference replaces the loop.
    const float* row = row_of(edge_features(), std::max(ids_[position], 0), edge_width_);
    std::ranges::copy(backend_.read(row, edge_width_), std::back_inserter(features));
  }
  return {layer, sample.graph(), {sample.plain_rows(inputs, width, sample.num_nodes()), {}, features}};
}

reference::Layer reference_layer(const LayerSpec& spec, const Tensors& tensors, const std::string& prefix) {
  reference::Layer layer{.heads = static_cast<std::size_t>(spec.shape.heads),
                         .channels = static_cast<std::size_t>(spec.shape.channels),
                         .slope = spec.slope,
                         .elu = spec.activation == Activation::kElu,
                         .self_loops = true};
  for (std::size_t parameter = 0; parameter < layer.tensors.all().size(); ++parameter) {
    const auto found = tensors.find(prefix + std::string(spec.name_of(kParameters[parameter])));
    if (found != tensors.end())
      layer.tensors.all()[parameter]->assign(found->second.values.begin(), found->second.values.end());
  }
  return layer;
}

Memory random_table(Context& context, Backend& backend, std::size_t num_rows, int width) {
  const std::size_t octets = ceil_div<std::size_t>(num_rows * width, 8);
  Memory table = context.allocate(8 * octets * sizeof(float));
  fill_random(backend, table.as<float>(), octets, {1, 8});
  return table;
}

}  // namespace flashgat::bench
