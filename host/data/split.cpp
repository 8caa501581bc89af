#include "host/data/split.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "flashgat/error.h"
#include "host/support/random.h"

namespace flashgat {
namespace {

std::vector<int> nodes_between(int begin, int end) {
  std::vector<int> nodes(end - begin);
  std::iota(nodes.begin(), nodes.end(), begin);
  return nodes;
}

}  // namespace

void split_like_planetoid(Dataset& dataset) {
  constexpr int kTrainPerClass = 20;
  constexpr std::size_t kMaxHeldOut = 1500;
  LabelledGraph& graph = dataset.graph;
  std::vector<int> nodes = nodes_between(0, graph.num_nodes());
  std::erase_if(nodes, [&](int node) { return graph.labels[node] == LabelledGraph::kUnlabelled; });
  Random(0, Random::Purpose::kSplit).shuffle(nodes);

  std::vector<int> wanted(graph.num_classes());
  for (const int node : nodes) ++wanted[graph.labels[node]];
  for (int& count : wanted) count = std::min(kTrainPerClass, ceil_div(count, 3));
  Split split;
  std::vector<int> others;
  for (const int node : nodes) (wanted[graph.labels[node]]-- > 0 ? split.train : others).push_back(node);
  others.resize(std::min(others.size(), kMaxHeldOut));
  const auto boundary = others.begin() + ceil_div<std::ptrdiff_t>(std::ssize(others), 3);
  split.validation.assign(others.begin(), boundary);
  split.test.assign(boundary, others.end());
  graph.split = std::move(split);
  dataset.split_origin = fmt::format("a fixed random draw, up to {} a class to train", kTrainPerClass);
}

void split_like_pygat(Dataset& dataset) {
  constexpr int kRowsNeeded = 1500;
  if (dataset.graph.num_nodes() < kRowsNeeded) {
    throw Error(fmt::format("pyGAT's split takes the first {} nodes, and {} has {}; use another recipe", kRowsNeeded,
                            dataset.name, dataset.graph.num_nodes()));
  }
  dataset.graph.split = {nodes_between(0, 140), nodes_between(200, 500), nodes_between(500, kRowsNeeded)};
  dataset.split_origin = "pyGAT's rows 0-139, 200-499 and 500-1499";
}

}  // namespace flashgat
