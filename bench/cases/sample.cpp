#include "bench/cases/sample.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "flashgat/error.h"
#include "host/support/random.h"

namespace flashgat::bench {

Sample::Sample(Backend& backend, const BenchGraph& graph) : backend_(backend) {
  constexpr int kTargets = 24;
  constexpr int kEdgeBudget = 1500;
  const std::vector<int> offsets = backend.download(graph.incoming.offsets);
  const auto degree = [&](int node) { return offsets[node + 1] - offsets[node]; };
  std::map<int, int> local;
  const auto number = [&](int node) {
    if (local.emplace(node, static_cast<int>(nodes_.size())).second) nodes_.push_back(node);
    return local[node];
  };

  // The longest row within the budget, then rows from the last one down while the budget lasts.
  int longest = 0;
  const auto rank = [&](int node) { return degree(node) <= kEdgeBudget ? degree(node) : -degree(node); };
  for (int node = 0; node < graph.num_nodes(); ++node) longest = rank(node) > rank(longest) ? node : longest;
  number(longest);
  for (int node = graph.num_nodes() - 1, spent = 0; node >= 0; node -= ceil_div(graph.num_nodes(), kTargets)) {
    if (degree(node) > kEdgeBudget - spent) continue;
    spent += degree(node);
    number(node);
  }
  num_targets_ = nodes_.size();
  for (std::size_t target = 0; target < num_targets_; ++target) {
    const int node = nodes_[target];
    int position = offsets[node];
    for (const int source : backend.read(graph.incoming.columns.data() + offsets[node], degree(node))) {
      positions_.push_back(position++);
      graph_.sources.push_back(number(source));
      graph_.targets.push_back(static_cast<int>(target));
    }
  }
  graph_.num_sources = graph_.num_targets = nodes_.size();
}

reference::Values Sample::rows(const float* table, HeadShape shape, std::size_t count) const {
  reference::Values values;
  for (std::size_t node = 0; node < count; ++node) {
    const std::vector<float> row = backend_.read(row_of(table, nodes_[node], shape.width()), shape.width());
    for (int column = 0; column < shape.unpadded_width(); ++column) values.push_back(row[shape.padded_column(column)]);
  }
  return values;
}

reference::Values Sample::plain_rows(const float* table, int width, std::size_t count) const {
  reference::Values values;
  for (std::size_t node = 0; node < count; ++node)
    std::ranges::copy(backend_.read(row_of(table, nodes_[node], width), width), std::back_inserter(values));
  return values;
}

reference::Values Sample::scores(const float* table, HeadShape shape, std::size_t count) const {
  reference::Values values = plain_rows(table, shape.score_stride(), count);
  for (std::size_t at = 0; at < count * shape.heads; ++at)
    values[at] = values[at / shape.heads * shape.score_stride() + at % shape.heads];
  values.resize(count * shape.heads);
  return values;
}

void Sample::write_plain_targets(float* table, int width, const reference::Values& values) const {
  const std::vector<float> rows(values.begin(), values.end());
  for (std::size_t target = 0; target < num_targets_; ++target)
    backend_.copy(row_of(table, nodes_[target], width), rows.data() + target * width, width);
}

void Sample::write_targets(float* table, HeadShape shape, const reference::Values& values) const {
  std::vector<float> row(shape.width());
  auto value = values.begin();
  for (std::size_t target = 0; target < num_targets_; ++target) {
    for (int column = 0; column < shape.unpadded_width(); ++column)
      row[shape.padded_column(column)] = static_cast<float>(*value++);
    backend_.copy(row_of(table, nodes_[target], shape.width()), row.data(), row.size());
  }
}

void fill_random(Backend& backend, float* table, std::size_t num_rows, HeadShape shape, float bound) {
  constexpr std::size_t kDistinctRows = 1021;  // The rest are copies; timings do not depend on the values.
  Random random(num_rows + shape.width(), Random::Purpose::kData);
  std::vector<float> rows(std::min(num_rows, kDistinctRows) * shape.width());
  for (std::size_t at = 0; at < rows.size(); ++at) {
    if (static_cast<int>(at % shape.stride()) < shape.channels) rows[at] = random.symmetric(bound);
  }
  backend.copy(table, rows.data(), rows.size());
  const std::size_t size = num_rows * shape.width();
  for (std::size_t filled = rows.size(); filled < size; filled *= 2)
    backend.copy(table + filled, table, std::min(filled, size - filled));
}

void require_close(std::string_view what, const reference::Values& actual, reference::Sums expected,
                   Precision precision) {
  expected.resize(actual.size());
  const double error = reference::relative_error(actual, expected);
  if (!(error <= reference::tolerance(precision)))
    throw Error(fmt::format("{} is wrong: the relative error is {:.2g}", what, error));
}

}  // namespace flashgat::bench
