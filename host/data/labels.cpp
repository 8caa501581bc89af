#include "host/data/labels.h"

#include <fmt/format.h>

#include <cmath>
#include <map>

#include "flashgat/error.h"

namespace flashgat {
namespace {

/// Each known value with its count, or enough of them to be too many.
std::map<double, std::int64_t> count_values(const std::vector<double>& values) {
  std::map<double, std::int64_t> counts;
  for (const double value : values) {
    if (!std::isnan(value)) ++counts[value];
    if (counts.size() > kMaxClasses) break;
  }
  return counts;
}

LabelKind infer_kind(const NumericLabels& labels, const std::map<double, std::int64_t>& counts) {
  bool whole = true;
  bool binary = true;
  std::int64_t known = 0;
  for (const auto& [value, count] : counts) {
    whole = whole && value == std::floor(value);
    binary = binary && (value == 0 || value == 1);
    known += count;
  }
  if (labels.names.size() > 1) return binary ? LabelKind::kMultilabel : LabelKind::kRegression;
  const bool are_few = std::ssize(counts) <= (labels.are_indices ? kMaxClasses : kMaxInferredClasses) &&
                       (std::ssize(counts) <= 10 || 5 * std::ssize(counts) <= known);
  // The indices of classes start at 0 or 1 and leave few gaps, unlike ages or prices.
  const bool are_dense = counts.size() <= 10 || (std::abs(counts.begin()->first) <= 1 &&
                                                 counts.rbegin()->first < 2 * static_cast<double>(counts.size()));
  return whole && are_few && are_dense ? LabelKind::kMulticlass : LabelKind::kRegression;
}

void set_classes(LabelledGraph& graph, const NumericLabels& labels, std::map<double, std::int64_t> classes) {
  const auto first_index = classes.lower_bound(0);
  const bool are_signs = classes.size() == 2 && classes.contains(-1) && classes.contains(1);
  if (labels.are_indices && !are_signs && std::distance(classes.begin(), first_index) <= 1) {
    classes.erase(classes.begin(), first_index);
    const double last = classes.empty() ? -1 : classes.rbegin()->first;
    const bool has_few_gaps = last < 2 * static_cast<double>(classes.size()) + 2;
    for (int index = 0; has_few_gaps && index < last; ++index) classes[index];
  }
  if (classes.size() > kMaxClasses) throw Error(fmt::format("there are more than {} classes", kMaxClasses));
  for (auto& [value, label] : classes) {
    label = graph.num_classes();
    graph.class_names.push_back(fmt::format("{}", value + 0.0));
  }
  for (const double value : labels.values) {
    const auto found = std::isnan(value) ? classes.end() : classes.find(value);
    graph.labels.push_back(found != classes.end() ? static_cast<int>(found->second) : LabelledGraph::kUnlabelled);
  }
}

/// Nothing unless every row that is not all zeros or unknown has exactly one 1.
std::optional<std::vector<int>> one_hot_classes(const NumericLabels& labels) {
  std::vector<int> classes;
  for (std::size_t first = 0; first < labels.values.size(); first += labels.names.size()) {
    const auto row = std::span(labels.values).subspan(first, labels.names.size());
    const auto ones = std::ranges::count(row, 1.0);
    if (ones > 1 ||
        std::ranges::any_of(row, [](double value) { return value != 0 && value != 1 && !std::isnan(value); }))
      return std::nullopt;
    classes.push_back(ones == 1 ? static_cast<int>(std::ranges::find(row, 1.0) - row.begin())
                                : LabelledGraph::kUnlabelled);
  }
  return classes;
}

}  // namespace

void set_labels(LabelledGraph& graph, const NumericLabels& labels, std::optional<LabelKind> kind) {
  const std::map<double, std::int64_t> counts = count_values(labels.values);
  if (counts.empty()) return;
  if (!std::isfinite(static_cast<float>(std::max(-counts.begin()->first, counts.rbegin()->first))))
    throw Error("a label is not a finite float32");
  graph.label_kind = kind.value_or(infer_kind(labels, counts));
  if (graph.label_kind == LabelKind::kMulticlass && labels.names.size() == 1) return set_classes(graph, labels, counts);

  graph.class_names = labels.names;
  if (graph.label_kind == LabelKind::kMulticlass) {
    std::optional<std::vector<int>> classes = one_hot_classes(labels);
    if (!classes) throw Error("several columns of labels can be a multiclass task only if they are one-hot");
    graph.labels = std::move(*classes);
    return;
  }
  for (const auto& [value, count] : counts) {
    if (graph.label_kind == LabelKind::kMultilabel && value != 0 && value != 1)
      throw Error(fmt::format("a multilabel task has labels of 0 and 1, not {}", value));
  }
  graph.targets = {graph.num_classes(), {labels.values.begin(), labels.values.end()}};
}

}  // namespace flashgat
