#include "host/graph/sampler.h"

#include <algorithm>
#include <numeric>

#include "host/graph/labelled_graph.h"

namespace flashgat {

Neighbourhood Neighbourhood::whole(const HostCsr& graph, int depth) {
  return {first_nodes(graph.num_rows()), graph, std::vector(depth + 1, graph.num_rows()), true};
}

std::vector<int> sorted_by_degree(const HostCsr& graph, std::span<const int> nodes) {
  std::vector<std::uint64_t> keys;
  keys.reserve(nodes.size());
  for (const int node : nodes) keys.push_back(static_cast<std::uint64_t>(graph.row_length(node)) << 32 | node);
  std::ranges::sort(keys);
  std::vector<int> sorted(keys.size());
  std::ranges::transform(keys, sorted.begin(), [](std::uint64_t key) { return static_cast<int>(key & 0xFFFFFFFF); });
  return sorted;
}

void Sampler::choose_edges(int node, int fanout, RandomClock now, std::vector<int>& positions) const {
  const int begin = graph_.offsets[node];
  const int length = graph_.row_length(node);
  const auto first = std::ssize(positions);
  const std::span sources(graph_.columns.data() + begin, length);
  const bool may_drop = fanout != kAllNeighbours && length > fanout;
  const auto loop = may_drop ? std::ranges::lower_bound(sources, node) : sources.end();
  const bool has_loop = loop != sources.end() && *loop == node;
  if (!may_drop) {
    positions.resize(first + length);
    return std::iota(positions.begin() + first, positions.end(), begin);
  }

  // Floyd's algorithm, on the positions of a row without its loop. What is chosen stays in order.
  Random random(now, Random::Purpose::kNeighbours, node);
  const int count = length - (has_loop ? 1 : 0);
  for (int last = count - fanout; last < count; ++last) {
    const int drawn = begin + random.below(last + 1);
    const auto place = std::lower_bound(positions.begin() + first, positions.end(), drawn);
    const bool repeats = place != positions.end() && *place == drawn;
    positions.insert(repeats ? positions.end() : place, repeats ? begin + last : drawn);
  }
  if (!has_loop) return;
  const int loop_position = begin + static_cast<int>(loop - sources.begin());
  const auto after = std::lower_bound(positions.begin() + first, positions.end(), loop_position);
  std::for_each(after, positions.end(), [](int& position) { ++position; });
  positions.insert(after, loop_position);
}

Neighbourhood Sampler::sample(std::span<const int> outputs, std::span<const int> fanouts, RandomClock now) {
  Neighbourhood result;
  HostCsr& edges = result.edges;
  const auto append = [&](std::span<const int> nodes) {
    for (const int node : nodes) {
      rows_[node] = static_cast<int>(result.nodes.size());
      result.nodes.push_back(node);
    }
    result.reached.push_back(static_cast<int>(result.nodes.size()));
  };
  append(outputs);

  for (const int fanout : fanouts) {
    const std::size_t first_edge = edges.ids.size();
    for (const int node : std::span(result.nodes).subspan(edges.num_rows())) {
      choose_edges(node, fanout, now, edges.ids);
      edges.offsets.push_back(static_cast<int>(edges.ids.size()));
    }
    // In passes of their own, so that the cache misses of each overlap.
    edges.columns.resize(edges.ids.size());
    const std::span sources = std::span(edges.columns).subspan(first_edge);
    std::ranges::transform(std::span(edges.ids).subspan(first_edge), sources.begin(),
                           [&](int position) { return graph_.columns[position]; });
    std::vector<int> found;
    for (const int source : sources) {
      if (rows_[source] != kUnreached) continue;
      rows_[source] = 0;  // Marks it until it is appended.
      found.push_back(source);
    }
    append(fanout == kAllNeighbours ? sorted_by_degree(graph_, found) : found);
    for (int& source : sources) source = rows_[source];
  }
  edges.num_columns = static_cast<int>(result.nodes.size());
  for (const int node : result.nodes) rows_[node] = kUnreached;
  return result;
}

}  // namespace flashgat
