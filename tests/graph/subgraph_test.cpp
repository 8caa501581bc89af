#include "host/graph/subgraph.h"

#include <gmock/gmock.h>

#include "kernels/devices.h"
#include "tests/support/graphs.h"

namespace flashgat::test {
namespace {

TEST(ReceptiveField, TakesOneMoreHopForEachLayerAgainstTheEdges) {
  const auto backend = make_cpu_backend(1);
  const CsrBuffers path = plan_graph(*backend, edges_of({{0, 1}, {1, 2}, {2, 3}, {3, 4}}), 5, 5, {.self_loops = true});
  const Subgraph field =
      Subgraph::receptive_field(*backend, download_csr(*backend, path.view()), {3}, 5, Mode::kTraining);
  EXPECT_THAT(field.nodes(), testing::ElementsAre(3, 2, 1, 0));
  std::vector<std::array<int, 3>> sizes;
  for (const Block& block : field.blocks())
    sizes.push_back({block.num_sources(), block.num_targets(), block.outgoing.num_entries});
  EXPECT_EQ(sizes, (std::vector<std::array<int, 3>>{{4, 4, 7}, {4, 4, 7}, {4, 3, 6}, {3, 2, 4}, {2, 1, 2}}));
  EXPECT_THAT(download_csr(*backend, field.blocks().back().incoming).ids, testing::ElementsAre(5, 6));
}

}  // namespace
}  // namespace flashgat::test
