#include "host/data/unlabelled_graph.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "host/data/data_files.h"
#include "host/data/npy.h"
#include "kernels/limits.h"

namespace flashgat {
namespace {

/// One dimension is taken as one column.
NpyArray<float> parse_features(std::string_view bytes) {
  NpyArray<float> array = parse_npy<float>(bytes);
  if (array.shape.empty()) throw Error("it is a single number");
  array.shape.resize(2, 1);
  require_within("its number of rows", array.shape[0], 0, kMaxEntries);
  require_within("its number of columns", array.shape[1], 1, kMaxEntries);
  const auto bad = std::ranges::find_if_not(array.values, [](float value) { return std::isfinite(value); });
  if (bad != array.values.end())
    throw Error(fmt::format("row {} holds {}, which is not a finite float32",
                            (bad - array.values.begin()) / array.shape[1], *bad));
  return array;
}

/// PyG's [2, edges], or a list of pairs where the shape leaves no doubt.
HostEdges parse_edges(std::string_view bytes, int num_nodes) {
  const NpyArray<double> array = parse_npy<double>(bytes);
  if (array.values.empty()) return {};
  if (array.shape.size() != 2 || (array.shape[0] != 2 && array.shape[1] != 2))
    throw Error(fmt::format("its shape is [{}], and should be [2, edges]", fmt::join(array.shape, ", ")));
  const std::size_t count = array.values.size() / 2;
  const bool by_pair = array.shape[0] != 2;
  const auto is_node = [&](double node) { return node >= 0 && node < num_nodes && node == std::floor(node); };
  HostEdges edges;
  for (std::size_t edge = 0; edge < count; ++edge) {
    const double source = array.values[by_pair ? 2 * edge : edge];
    const double target = array.values[by_pair ? 2 * edge + 1 : count + edge];
    if (!is_node(source) || !is_node(target))
      throw Error(fmt::format("edge {} ({} -> {}) is out of range: x has {} rows, numbered from 0", edge, source,
                              target, num_nodes));
    edges.add(static_cast<int>(source), static_cast<int>(target));
  }
  return edges;
}

}  // namespace

UnlabelledGraph read_npz_graph(const std::filesystem::path& path, bool with_edge_features) {
  std::vector<std::string> keys;
  const DataFiles files = DataFiles::in_archive(path, [&](std::string_view name) {
    keys.push_back(std::filesystem::path(name).stem().string());
    return name == "x.npy" || name == "edge_index.npy" || (with_edge_features && name == "edge_attr.npy");
  });
  for (const std::string key : {"x", "edge_index", with_edge_features ? "edge_attr" : "x"}) {
    if (std::ranges::count(keys, key) != 0) continue;
    keys.resize(std::min<std::size_t>(keys.size(), 20));
    throw Error(fmt::format("{} has no array '{}'{}; it has {}", path.string(), key,
                            key == "edge_attr" ? ", which the model needs" : "", keys));
  }

  NpyArray<float> x = files.parse("x.npy", parse_features);
  UnlabelledGraph graph{static_cast<int>(x.shape[0]), static_cast<int>(x.shape[1]), std::move(x.values)};
  graph.edges =
      files.parse("edge_index.npy", [&](std::string_view bytes) { return parse_edges(bytes, graph.num_nodes); });
  if (!with_edge_features) return graph;
  NpyArray<float> attributes = files.parse("edge_attr.npy", parse_features);
  if (std::cmp_not_equal(attributes.shape[0], graph.edges.size()))
    throw Error(fmt::format("{} has {} edges, but {} rows of edge_attr", path.string(), graph.edges.size(),
                            attributes.shape[0]));
  graph.num_edge_features = static_cast<int>(attributes.shape[1]);
  graph.edge_features = std::move(attributes.values);
  return graph;
}

}  // namespace flashgat
