#include "host/cli/prediction_files.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <numeric>
#include <span>

#include "host/data/lines.h"
#include "host/data/npy.h"
#include "host/support/text.h"

namespace flashgat::cli {
namespace {

bool wants_npy(const std::string& path) { return extension_of(path) == ".npy"; }

/// A spreadsheet would run text that starts like a formula, so that gets an apostrophe in front.
std::string csv_field(const std::string& text) {
  const bool is_formula = text.find_first_of("=+-@\t\r") == 0 && !parse_number<double>(text);
  std::string field = fmt::format("{}{}", is_formula ? "'" : "", text);
  if (field.find_first_of(",;\"\t\r\n") == std::string::npos) return field;
  for (std::size_t at = 0; (at = field.find('"', at)) != std::string::npos; at += 2) field.insert(at, 1, '"');
  return fmt::format("\"{}\"", field);
}

std::string name_at(const std::vector<std::string>& names, int index) {
  return names.empty() ? std::to_string(index) : names[index];
}

std::string npy_of(const Matrix& matrix) {
  return serialize_npy<float>(matrix.values, matrix.num_rows(), matrix.num_columns);
}

std::string csv_of(const Matrix& matrix, std::string_view column_name, Names names) {
  std::string text = "id";
  for (int column = 0; column < matrix.num_columns; ++column) text += fmt::format(",{}_{}", column_name, column);
  text += '\n';
  for (int node = 0; node < matrix.num_rows(); ++node) {
    fmt::format_to(std::back_inserter(text), "{},{}\n", csv_field(name_at(names.nodes, node)),
                   fmt::join(std::span(matrix.row(node), matrix.num_columns), ","));
  }
  return text;
}

}  // namespace

int Matrix::largest_in(int index) const {
  return static_cast<int>(std::max_element(row(index), row(index + 1)) - row(index));
}

std::string extension_of(const std::string& path) {
  return lower_case(std::filesystem::path(path).extension().string());
}

std::string logits_file(const std::string& path, const Matrix& logits, Names names) {
  if (wants_npy(path)) return npy_of(logits);
  if (logits.num_columns == 1) return csv_of(logits, "output", names);  // Its softmax would always be 1.
  std::string text = "id,class";
  for (int column = 0; column < logits.num_columns; ++column)
    text += fmt::format(",{}", csv_field(fmt::format("p_{}", name_at(names.classes, column))));
  text += '\n';
  std::vector<double> weights(logits.num_columns);
  for (int node = 0; node < logits.num_rows(); ++node) {
    const int best = logits.largest_in(node);
    const float* row = logits.row(node);
    std::transform(row, row + logits.num_columns, weights.begin(),
                   [&](double logit) { return std::exp(logit - row[best]); });
    const double sum = std::reduce(weights.begin(), weights.end());
    text += csv_field(name_at(names.nodes, node)) + "," + csv_field(name_at(names.classes, best));
    for (const double weight : weights)
      fmt::format_to(std::back_inserter(text), ",{}", static_cast<float>(weight / sum));
    text += '\n';
  }
  return text;
}

std::string embeddings_file(const std::string& path, const Matrix& embeddings, Names names) {
  return wants_npy(path) ? npy_of(embeddings) : csv_of(embeddings, "embedding", names);
}

std::string attention_file(const std::string& path, const std::vector<Matrix>& weights, const HostEdges& edges,
                           int num_loops, Names names) {
  const bool as_npy = wants_npy(path);
  std::string text = "source,target";
  std::int64_t num_columns = 2;
  for (std::size_t layer = 0; layer < weights.size(); ++layer) {
    for (int head = 0; head < weights[layer].num_columns; ++head, ++num_columns)
      text += fmt::format(",layer{}_head{}", layer + 1, head + 1);
  }
  text += '\n';
  std::vector<double> table;
  const int num_given = static_cast<int>(edges.size());
  for (int id = 0; id < num_given + num_loops; ++id) {
    const int source = id < num_given ? edges.sources[id] : id - num_given;
    const int target = id < num_given ? edges.targets[id] : source;
    if (id < num_given && source == target && num_loops != 0) continue;
    if (as_npy) {
      table.insert(table.end(), {static_cast<double>(source), static_cast<double>(target)});
      for (const Matrix& layer : weights) table.insert(table.end(), layer.row(id), layer.row(id + 1));
      continue;
    }
    text += csv_field(name_at(names.nodes, source)) + "," + csv_field(name_at(names.nodes, target));
    for (const Matrix& layer : weights)
      fmt::format_to(std::back_inserter(text), ",{}", fmt::join(layer.row(id), layer.row(id + 1), ","));
    text += '\n';
  }
  return as_npy ? serialize_npy<double>(table, std::ssize(table) / num_columns, num_columns) : text;
}

}  // namespace flashgat::cli
