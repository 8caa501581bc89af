#include "host/data/tables/answers.h"

#include <fmt/format.h>

#include "flashgat/error.h"
#include "host/data/labels.h"
#include "host/data/tables/cells.h"
#include "host/data/tables/values.h"
#include "host/support/text.h"

namespace flashgat {
namespace {

Categories read_classes(const Table& nodes, int column) {
  if (std::optional<Categories> classes = read_categories(nodes, column, kMaxClasses)) return std::move(*classes);
  throw Error(fmt::format("column {} of {} has more than {} different labels", quote(nodes.names()[column]),
                          nodes.file(), kMaxClasses));
}

/// Classes that were read as 0 and 1 keep the names that the table gives them, such as no and yes.
void name_booleans(const Table& nodes, int column, LabelledGraph& graph) {
  for (int label = 0; label < graph.num_classes() && graph.num_classes() <= 2; ++label) {
    const auto row = std::ranges::find(graph.labels, label) - graph.labels.begin();
    const std::string_view cell = nodes.cell(static_cast<int>(row), column);
    if (parse_boolean(cell)) graph.class_names[label] = cell;
  }
}

}  // namespace

void read_labels(const Table& nodes, std::span<const int> columns, std::optional<LabelKind> kind,
                 LabelledGraph& graph) {
  const bool is_one = columns.size() == 1;
  if (is_one && kind.value_or(LabelKind::kMulticlass) == LabelKind::kMulticlass &&
      !holds_only_numbers(nodes, columns[0])) {
    // Many different values, most of them numbers, are a regression with a slip in it.
    if (!kind && holds_numbers(nodes, columns[0]) && !read_categories(nodes, columns[0], kMaxInferredClasses))
      read_numbers(nodes, columns[0], "correct it, or give --task multiclass");
    Categories classes = read_classes(nodes, columns[0]);
    graph.class_names = std::move(classes.spellings);
    graph.labels = std::move(classes.codes);
    static_assert(Categories::kBlank == LabelledGraph::kUnlabelled);
    return;
  }
  NumericLabels labels{.values = std::vector<double>(columns.size() * nodes.num_rows())};
  for (const int column : columns) {
    const std::vector<double> values = read_numbers(nodes, column, "correct it, or leave it blank");
    for (std::size_t row = 0; row < values.size(); ++row) {
      labels.values[row * columns.size() + labels.names.size()] = values[row];
      if (kind == LabelKind::kMultilabel && values[row] != 0 && values[row] != 1 && !std::isnan(values[row]))
        nodes.fail(static_cast<int>(row),
                   fmt::format("{} in column {} is neither yes nor no",
                               quote(nodes.cell(static_cast<int>(row), column)), quote(nodes.names()[column])));
    }
    labels.names.push_back(nodes.names()[column]);
  }
  set_labels(graph, labels, kind);
  if (is_one && graph.label_kind == LabelKind::kMulticlass) name_booleans(nodes, columns[0], graph);
}

Split read_split(const Table& nodes, int column, const LabelledGraph& graph) {
  Split split;
  for (int node = 0; node < nodes.num_rows(); ++node) {
    const std::string part = lower_case(std::string(nodes.cell(node, column)));
    std::vector<int>* members = part == "train" || part == "training"      ? &split.train
                                : part.starts_with("val") || part == "dev" ? &split.validation
                                : part == "test" || part == "testing"      ? &split.test
                                                                           : nullptr;
    if (members == nullptr && !is_blank_number(part)) {
      nodes.fail(node, fmt::format("{} in column {} is not train, validation, test or blank",
                                   quote(nodes.cell(node, column)), quote(nodes.names()[column])));
    }
    if (members != nullptr && graph.is_labelled(node)) members->push_back(node);
  }
  return split;
}

std::vector<std::string> read_graph_ids(const Table& nodes, int column, LabelledGraph& graph) {
  Categories graphs = read_categories(nodes, column, SIZE_MAX).value_or(Categories{});
  if (const auto blank = std::ranges::find(graphs.codes, Categories::kBlank); blank != graphs.codes.end())
    nodes.fail(static_cast<int>(blank - graphs.codes.begin()),
               fmt::format("the graph, in column {}, is blank", quote(nodes.names()[column])));
  graph.graph_ids = std::move(graphs.codes);
  return std::move(graphs.spellings);
}

}  // namespace flashgat
