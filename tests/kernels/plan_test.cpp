#include <algorithm>
#include <set>

#include "tests/support/arrays.h"
#include "tests/support/backends.h"
#include "tests/support/files.h"
#include "tests/support/graphs.h"

namespace flashgat::test {
namespace {

using testing::HasSubstr;
using TargetsAndSources = std::vector<std::pair<int, int>>;

FLASHGAT_BACKEND_SUITE(PlanTest);

TargetsAndSources entries_of(Backend& backend, const Csr& matrix) {
  const reference::Graph graph = reference_graph(backend, matrix);
  TargetsAndSources entries;
  for (std::size_t at = 0; at < graph.sources.size(); ++at) entries.emplace_back(graph.targets[at], graph.sources[at]);
  return entries;
}

TargetsAndSources expected_entries(const HostEdges& edges, int num_nodes, EdgeRules rules) {
  TargetsAndSources entries;
  for (std::size_t at = 0; at < edges.size(); ++at) {
    const bool loop = edges.sources[at] == edges.targets[at];
    if (!loop || !rules.self_loops) entries.emplace_back(edges.targets[at], edges.sources[at]);
    if (!loop && rules.undirected) entries.emplace_back(edges.sources[at], edges.targets[at]);
  }
  for (int node = 0; node < num_nodes && rules.self_loops; ++node) entries.emplace_back(node, node);
  std::ranges::sort(entries);
  if (rules.merge_duplicates) entries.erase(std::unique(entries.begin(), entries.end()), entries.end());
  return entries;
}

TEST_P(PlanTest, AppliesEveryCombinationOfRules) {
  Random random = seeded(1);
  const HostEdges edges = random_edges(random, 64, 64, {200, 40});
  for (int bits = 0; bits < 8; ++bits) {
    const EdgeRules rules{(bits & 1) != 0, (bits & 2) != 0, (bits & 4) != 0};
    EXPECT_EQ(entries_of(backend(), plan_graph(backend(), edges, 64, 64, rules).view()),
              expected_entries(edges, 64, rules))
        << bits;
  }
}

TEST_P(PlanTest, SortsAndTransposesAGraphTooLargeForOneBlock) {
  Random random = seeded(2);
  const HostEdges edges = random_edges(random, 9000, 7000, {60'000});
  const CsrBuffers incoming = plan_graph(backend(), edges, 9000, 7000, {});
  const TargetsAndSources entries = entries_of(backend(), incoming.view());
  ASSERT_EQ(entries, expected_entries(edges, 0, {}));

  const CsrBuffers outgoing = backend().transpose(incoming.view());
  const TargetsAndSources transposed = entries_of(backend(), outgoing.view());
  const std::vector<int> ids = backend().download(outgoing.ids);
  EXPECT_EQ(outgoing.num_rows, 9000);
  EXPECT_EQ(std::set(ids.begin(), ids.end()).size(), entries.size());
  EXPECT_TRUE(std::ranges::is_sorted(transposed));
  for (std::size_t at = 0; at < ids.size(); ++at)
    ASSERT_EQ(entries[ids[at]], std::pair(transposed[at].second, transposed[at].first));
}

TEST_P(PlanTest, SchedulesEveryEntryOnceInBoundedTasks) {
  Random random = seeded(3);
  const CsrBuffers matrix = plan_graph(backend(), random_edges(random, 50, 50, {5 * chunk() + 1, chunk()}), 50, 50, {});
  const std::vector<int> offsets = backend().download(matrix.offsets);
  std::vector<int> visits(matrix.columns.size());
  std::set<int> rows;
  std::multiset<int> slots;
  for (const Task& task : backend().download(matrix.tasks)) {
    EXPECT_LE(task.end - task.begin, matrix.chunk);
    EXPECT_TRUE(task.begin >= offsets[task.row] && task.end <= offsets[task.row + 1]);
    for (int at = task.begin; at < task.end; ++at) ++visits[at];
    rows.insert(task.row);
    if (task.slot >= 0) slots.insert(task.slot);
  }
  EXPECT_THAT(visits, testing::Each(1));
  EXPECT_EQ(rows.size(), 50U);
  ASSERT_GE(matrix.num_slots, 6);
  for (int slot = 0; slot < matrix.num_slots; ++slot) EXPECT_EQ(slots.count(slot), 1U);
}

TEST_P(PlanTest, NamesTheFirstBadEdgeAndCarriesOn) {
  const auto plan = [&](const HostEdges& edges) { return plan_graph(backend(), edges, 3, 3, {}); };
  EXPECT_THAT(error_of([&] { plan(edges_of({{0, 1}, {0, 3}, {7, 7}})); }), HasSubstr("edge 1 (0 -> 3)"));
  EXPECT_THAT(error_of([&] { plan(edges_of({{-1, 2}})); }), HasSubstr("edge 0 (-1 -> 2)"));
  EXPECT_EQ(plan(edges_of({{0, 2}})).columns.size(), 1U);
}

TEST_P(PlanTest, RefusesTooManyEdgesBeforeReadingAny) {
  const auto error = [&](std::int64_t count, EdgeRules rules) {
    return error_of(
        [&] { backend().group_by_target({.num_edges = count, .num_sources = 9, .num_targets = 9, .rules = rules}); });
  };
  EXPECT_THAT(error(kMaxEntries - 8, {.self_loops = true}), HasSubstr("too many edges"));
  EXPECT_THAT(error(kMaxEntries / 2 + 1, {.undirected = true}), HasSubstr("too many edges"));
}

TEST_P(PlanTest, RefusesToMakeABipartiteGraphUndirected) {
  EXPECT_THAT(error_of([&] { plan_graph(backend(), {}, 2, 3, {.undirected = true}); }), HasSubstr("undirected"));
}

TEST_P(PlanTest, ReportsMemoryThatCannotBeHadAndCarriesOn) {
  EXPECT_THROW(backend().zeros<char>(std::size_t{1} << 50), OutOfMemory);
  EXPECT_EQ(plan_graph(backend(), edges_of({{0, 0}}), 1, 1, {}).columns.size(), 1U);
}

}  // namespace
}  // namespace flashgat::test
