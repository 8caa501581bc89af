#include "host/graph/sampler.h"

#include <gmock/gmock.h>

#include "host/graph/subgraph.h"
#include "kernels/devices.h"
#include "tests/support/graphs.h"

namespace flashgat::test {
namespace {

HostCsr with_loops(const HostEdges& edges, int num_nodes) {
  const auto backend = make_cpu_backend(1);
  return download_csr(*backend, plan_graph(*backend, edges, num_nodes, num_nodes, {.self_loops = true}).view());
}

TEST(ReceptiveField, TakesOneMoreHopForEachLayerAgainstTheEdges) {
  const auto backend = make_cpu_backend(1);
  const HostCsr path = with_loops(edges_of({{0, 1}, {1, 2}, {2, 3}, {3, 4}}), 5);
  const Neighbourhood field = Sampler(path).receptive_field(std::array{3}, 5);
  EXPECT_THAT(field.nodes, testing::ElementsAre(3, 2, 1, 0));
  const Subgraph subgraph(*backend, field, Mode::kTraining, true);
  std::vector<std::array<int, 3>> sizes;
  for (const Block& block : subgraph.blocks())
    sizes.push_back({block.num_sources(), block.num_targets(), block.outgoing.num_entries});
  EXPECT_EQ(sizes, (std::vector<std::array<int, 3>>{{4, 4, 7}, {4, 4, 7}, {4, 3, 6}, {3, 2, 4}, {2, 1, 2}}));
  EXPECT_THAT(download_csr(*backend, subgraph.blocks().back().incoming).ids, testing::ElementsAre(5, 6));
}

TEST(Sampler, DrawsNeighboursEvenlyWithoutReplacementAndKeepsTheLoop) {
  constexpr int kHub = 4;
  constexpr int kDraws = 6000;
  HostEdges star;
  for (int leaf = 0; leaf <= 10; ++leaf) star.add(leaf, kHub);
  const HostCsr graph = with_loops(star, 11);
  Sampler sampler(graph);
  for (const int fanout : {0, 3, 9, 10, 11}) {
    std::vector<int> counts(11);
    for (std::uint32_t step = 0; step < kDraws; ++step) {
      const Neighbourhood field = sampler.sample(std::array{kHub}, std::array{fanout}, {1, step});
      ASSERT_EQ(std::ssize(field.nodes), std::min(fanout, 10) + 1);
      ASSERT_EQ(field.edges.columns.size(), field.nodes.size());
      for (std::size_t at = 0; at < field.nodes.size(); ++at)
        ASSERT_EQ(field.nodes[field.edges.columns[at]], graph.columns[field.edges.ids[at]]);
      for (const int row : field.edges.columns) ++counts[field.nodes[row]];
    }
    for (int node = 0; node <= 10; ++node)
      EXPECT_NEAR(counts[node], node == kHub ? kDraws : kDraws * std::min(fanout, 10) / 10, 150) << fanout;
  }
}

}  // namespace
}  // namespace flashgat::test
