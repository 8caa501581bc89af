// The first nodes are the rows of allx and ally: those of x and y train, and the next 500 validate. Row i of tx and
// ty is node test.index[i]. A node in neither has edges but no features or label.
#include "host/data/planetoid.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "host/data/lines.h"
#include "host/data/pickled_arrays.h"
#include "host/support/text.h"

namespace flashgat {
namespace {

constexpr int kValidationNodes = 500;

struct Adjacency {
  int num_nodes = 0;
  HostEdges edges;
};

Features parse_matrix(std::string_view bytes) { return unpickle_matrix(Pickle(bytes).root()); }

Features parse_one_hot(std::string_view bytes) {
  Features matrix = parse_matrix(bytes);
  for (int row = 0; row < matrix.num_nodes(); ++row) {
    if (matrix.pattern.offsets[row + 1] - matrix.pattern.offsets[row] > 1) {
      throw Error(fmt::format("row {} has more than one label", row));
    }
  }
  return matrix;
}

Adjacency parse_adjacency(std::string_view bytes) {
  const Pickle pickle(bytes);
  const PickleValue& lists = pickle.root().as(PickleValue::Kind::kDict);
  Adjacency graph{.num_nodes = static_cast<int>(lists.items.size() / 2)};
  const auto node = [&](const PickleValue& value) {
    const std::int64_t id = value.as_integer();
    if (id < 0 || id >= graph.num_nodes) {
      throw Error(fmt::format("it names node {}, but lists {} nodes, numbered from 0", id, graph.num_nodes));
    }
    return static_cast<int>(id);
  };
  for (std::size_t at = 0; at < lists.items.size(); at += 2) {
    const int source = node(lists.item(at));
    for (const PickleValue* target : lists.item(at + 1).as(PickleValue::Kind::kSequence).items) {
      graph.edges.add(source, node(*target));
    }
    if (graph.edges.size() > bytes.size()) throw Error("its nodes share their lists of neighbours");
  }
  return graph;
}

std::vector<int> parse_test_nodes(std::string_view text, int first, int num_nodes) {
  std::vector<int> nodes;
  std::vector<bool> seen(num_nodes);
  for_each_line(text, [&](const std::vector<std::string_view>& fields) {
    const int node = fields.size() == 1 ? parse_number<int>(fields[0]).value_or(-1) : -1;
    if (node < first || node >= num_nodes) {
      throw Error(fmt::format("expected one test node from {} to {}, not {}", first, num_nodes - 1, quote(fields[0])));
    }
    if (seen[node]) throw Error(fmt::format("node {} is listed twice", node));
    seen[node] = true;
    nodes.push_back(node);
  });
  return nodes;
}

bool starts_with(const Features& all, const Features& first) {
  const auto is_prefix = [](const auto& whole, const auto& part) {
    return part.size() <= whole.size() && std::equal(part.begin(), part.end(), whole.begin());
  };
  return all.num_features() == first.num_features() && is_prefix(all.pattern.offsets, first.pattern.offsets) &&
         is_prefix(all.pattern.columns, first.pattern.columns) && is_prefix(all.values, first.values);
}

/// `known`, followed by a row for each later node: its row of `test`, or an empty one.
Features with_test_rows(Features known, const Features& test, const std::vector<int>& test_nodes, int num_nodes) {
  std::vector<int> test_rows(num_nodes, -1);
  for (int row = 0; row < test.num_nodes(); ++row) test_rows[test_nodes[row]] = row;
  for (int node = known.num_nodes(); node < num_nodes; ++node) {
    if (const int row = test_rows[node]; row >= 0) {
      for (int at = test.pattern.offsets[row]; at < test.pattern.offsets[row + 1]; ++at) {
        known.add(test.pattern.columns[at], test.values[at]);
      }
    }
    known.pattern.end_row();
  }
  return known;
}

}  // namespace

Dataset read_planetoid(DataFiles& files, const std::string& stem) {
  const auto require = [&](bool holds, std::string_view problem) {
    if (!holds) throw Error(fmt::format("the files {}.* do not belong together: {}", files.describe(stem), problem));
  };
  const Features x = files.consume(stem + ".x", parse_matrix);
  const Features tx = files.consume(stem + ".tx", parse_matrix);
  Features allx = files.consume(stem + ".allx", parse_matrix);
  const Features y = files.consume(stem + ".y", parse_one_hot);
  const Features ty = files.consume(stem + ".ty", parse_one_hot);
  Features ally = files.consume(stem + ".ally", parse_one_hot);
  Adjacency adjacency = files.consume(stem + ".graph", parse_adjacency);
  const int num_nodes = adjacency.num_nodes;
  const int num_known = allx.num_nodes();
  require(x.num_nodes() == y.num_nodes() && tx.num_nodes() == ty.num_nodes() && num_known == ally.num_nodes(),
          "features and labels differ in their numbers of rows");
  require(starts_with(allx, x) && starts_with(ally, y), "x and y are not the first rows of allx and ally");
  require(tx.num_features() == allx.num_features() && ty.num_features() == ally.num_features(),
          "tx and ty do not have the columns of allx and ally");
  require(num_known + std::int64_t{tx.num_nodes()} <= num_nodes, "graph has fewer nodes than allx and tx have rows");
  require(ally.num_features() <= num_nodes, "there are more classes than nodes");

  Dataset dataset{.origin = "Planetoid files " + files.describe(stem) + ".*", .split_origin = "Planetoid's"};
  LabelledGraph& graph = dataset.graph;
  graph.split.test = files.consume(stem + ".test.index",
                                   [&](std::string_view text) { return parse_test_nodes(text, num_known, num_nodes); });
  require(std::ssize(graph.split.test) == tx.num_nodes(),
          fmt::format("test.index lists {} nodes, but tx has {} rows", graph.split.test.size(), tx.num_nodes()));
  graph.edges = std::move(adjacency.edges);
  graph.features = with_test_rows(std::move(allx), tx, graph.split.test, num_nodes);

  const HostCsr labels = with_test_rows(std::move(ally), ty, graph.split.test, num_nodes).pattern;
  for (int label = 0; label < labels.num_columns; ++label) graph.class_names.push_back(std::to_string(label));
  for (int node = 0; node < num_nodes; ++node) {
    const bool labelled = labels.offsets[node] < labels.offsets[node + 1];
    graph.labels.push_back(labelled ? labels.columns[labels.offsets[node]] : LabelledGraph::kUnlabelled);
    if (labelled && node < std::min(num_known, x.num_nodes() + kValidationNodes)) {
      (node < x.num_nodes() ? graph.split.train : graph.split.validation).push_back(node);
    }
  }
  std::erase_if(graph.split.test, [&](int node) { return graph.labels[node] == LabelledGraph::kUnlabelled; });
  return dataset;
}

}  // namespace flashgat
