// What the machine and the graph cost without attention.
#include <algorithm>

#include "bench/cases/case.h"
#include "bench/cases/sample.h"
#include "flashgat/error.h"

namespace flashgat::bench {

Case copy_case(Backend& backend) {
  constexpr std::size_t kFloats = std::size_t{1} << 27;  // Far more than any cache.
  Case result{.bytes = 2.0 * kFloats * sizeof(float)};
  float* from = result.hold(backend.zeros<float>(kFloats)).data();
  float* to = result.hold(backend.zeros<float>(kFloats)).data();
  fill_random(backend, from, kFloats / 8, {1, 8});
  result.call([&backend, from, to] { backend.copy(to, from, kFloats); });
  result.run();
  if (backend.read(to + kFloats - 8, 8) != backend.read(from + kFloats - 8, 8)) throw Error("the copy is wrong");
  return result;
}

Case plan_case(const Setting& setting) {
  Backend& backend = setting.compute.backend;
  const BenchGraph& graph = setting.graph;
  const HostCsr planned = download_csr(backend, graph.incoming.view());
  const HostCsr twice_transposed = download_csr(backend, backend.transpose(graph.outgoing.view()).view());
  const std::vector<int> sources = backend.download(graph.sources);
  const std::vector<int> targets = backend.download(graph.targets);
  bool right = planned.offsets == twice_transposed.offsets && planned.columns == twice_transposed.columns;
  for (std::size_t edge = 0; edge < sources.size(); edge += 1 + sources.size() / 1000) {
    const int* row = planned.columns.data();
    right = right && std::binary_search(row + planned.offsets[targets[edge]], row + planned.offsets[targets[edge] + 1],
                                        sources[edge]);
  }
  if (!right) throw Error("the plan is wrong");

  backend.memory_use().peak = backend.memory_use().live.load();
  Case result{.edges = static_cast<double>(graph.num_edges())};
  result.call([&backend, &graph] { backend.transpose(backend.group_by_target(graph.edges).view()); });
  return result;
}

Case gather_case(const Setting& setting) {
  Backend& backend = setting.compute.backend;
  const BenchGraph& graph = setting.graph;
  const HeadShape shape = setting.shape;
  const std::size_t size = static_cast<std::size_t>(graph.num_nodes()) * shape.width();
  Case result{.edges = static_cast<double>(graph.num_edges()), .bytes = pass_bytes(graph, shape, Precision::kFloat32)};
  float* rows = result.hold(backend.zeros<float>(size)).data();
  fill_random(backend, rows, graph.num_nodes(), shape);
  const SparseProduct product{.matrix = graph.incoming.view(),
                              .entries = result.hold(backend.upload(std::vector<float>(graph.num_edges(), 1))).data(),
                              .shape = shape,
                              .dense = rows,
                              .product = result.hold(backend.zeros<float>(size)).data()};
  backend.multiply_sparse(product);

  const Sample sample(backend, graph);
  const std::size_t width = shape.unpadded_width();
  const reference::Values sampled = sample.rows(rows, shape, sample.num_nodes());
  reference::Sums expected(sampled.size());
  for (std::size_t edge = 0; edge < sample.graph().sources.size(); ++edge) {
    for (std::size_t at = 0; at < width; ++at)
      expected[sample.graph().targets[edge] * width + at].add(sampled[sample.graph().sources[edge] * width + at]);
  }
  require_close("the sum", sample.rows(product.product, shape, sample.num_targets()), expected);
  result.replay(backend, [&backend, product] { backend.multiply_sparse(product); });
  return result;
}

}  // namespace flashgat::bench
