#include "host/data/linqs.h"

#include <fmt/format.h>

#include <cmath>
#include <map>
#include <unordered_map>

#include "host/data/lines.h"
#include "host/support/text.h"

namespace flashgat {
namespace {

using Fields = std::vector<std::string_view>;
using NodesById = std::unordered_map<std::string, int>;

/// Citeseer as published has 0.4% of its citations to or from papers without a row. Far more than that means a cut
/// or mismatched file.
constexpr double kMaxUnknownShare = 0.01;

/// Fields are never quoted, so a quote or comma is a sign of a spreadsheet's export.
void require_plain(std::string_view field) {
  if (field.starts_with('"')) throw Error(fmt::format("{} is in quotes; save the file without them", quote(field)));
}

void add_features(const Fields& fields, Features& features) {
  for (int column = 0; column < features.num_features(); ++column) {
    const std::string_view field = fields[column + 1];
    if (field == "0") continue;
    const std::optional<double> value = parse_number<double>(field);
    if (!value || !std::isfinite(static_cast<float>(*value))) {
      throw Error(fmt::format("feature {} is {}, not a finite number", column + 1, quote(field)));
    }
    features.add(column, static_cast<float>(*value));
  }
  if (std::ssize(features.values) > kMaxEntries) throw Error("there are too many non-zero features");
  features.pattern.end_row();
}

NodesById parse_content(std::string_view text, LabelledGraph& graph) {
  NodesById nodes;
  std::vector<std::string_view> node_classes;
  std::map<std::string_view, int> classes;
  for_each_line(text, [&](const Fields& fields) {
    const int num_features = static_cast<int>(fields.size()) - 2;
    if (num_features < 1) throw Error("expected an id, features and a class, parted by tabs or spaces");
    if (nodes.empty()) graph.features.pattern.num_columns = num_features;
    if (num_features != graph.features.num_features()) {
      throw Error(
          fmt::format("it has {} fields, but the first line has {}", fields.size(), graph.features.num_features() + 2));
    }
    require_plain(fields.front());
    require_plain(fields.back());
    if (!nodes.emplace(fields.front(), graph.num_nodes()).second) {
      throw Error(fmt::format("id {} has a line already", quote(fields.front())));
    }
    add_features(fields, graph.features);
    node_classes.push_back(fields.back());
    if (classes.emplace(fields.back(), 0).second && !is_utf8(fields.back())) {
      throw Error(fmt::format("class {} is not UTF-8; save the file as UTF-8 text", quote(fields.back())));
    }
  });
  if (nodes.empty()) throw Error("the file is empty");

  for (auto& [name, label] : classes) {
    label = graph.num_classes();
    graph.class_names.emplace_back(name);
  }
  for (const std::string_view name : node_classes) graph.labels.push_back(classes[name]);
  return nodes;
}

void parse_cites(std::string_view text, const NodesById& nodes, Dataset& dataset) {
  HostEdges& edges = dataset.graph.edges;
  std::size_t num_unknown = 0;
  std::string first_unknown;
  for_each_line(text, [&](const Fields& fields) {
    if (fields.size() != 2) throw Error("expected two ids, parted by a tab or spaces");
    const auto cited = nodes.find(std::string(fields[0]));
    const auto citing = nodes.find(std::string(fields[1]));
    if (cited != nodes.end() && citing != nodes.end()) {
      edges.add(citing->second, cited->second);
    } else if (num_unknown++ == 0) {
      first_unknown = quote(fields[cited == nodes.end() ? 0 : 1]);
    }
  });
  const std::size_t num_lines = edges.size() + num_unknown;
  if (num_lines == 0) throw Error("the file is empty");
  if (num_unknown == 0) return;
  const std::string problem = fmt::format("{} of {} citations name an id that the .content file lacks, such as {}",
                                          num_unknown, num_lines, first_unknown);
  if (static_cast<double>(num_unknown) > kMaxUnknownShare * static_cast<double>(num_lines)) throw Error(problem);
  dataset.notes.push_back(problem + "; they are left out");
}

}  // namespace

Dataset read_linqs(DataFiles& files, const std::string& stem) {
  Dataset dataset{.origin = "LINQS files " + files.describe(stem) + ".*"};
  const NodesById nodes =
      files.consume(stem + ".content", [&](std::string_view text) { return parse_content(text, dataset.graph); });
  files.consume(stem + ".cites", [&](std::string_view text) { parse_cites(text, nodes, dataset); });
  dataset.node_ids.resize(nodes.size());
  for (const auto& [id, node] : nodes) dataset.node_ids[node] = id;
  return dataset;
}

}  // namespace flashgat
