#include "host/model/input.h"

namespace flashgat {
namespace {

constexpr double kMaxSparseDensity = 0.25;

SparseInput upload_sparse(Backend& backend, const Features& features, const Subgraph& subgraph, bool mask_per_head) {
  const bool training = subgraph.mode() == Mode::kTraining;
  // Draws are keyed by an entry's position among all features. Under a shared mask, eight entries share a call.
  const int entries_per_draw = mask_per_head ? 1 : Dropout::kDrawsPerCall;
  HostCsr matrix{.num_columns = HeadShape{1, features.num_features()}.width()};
  std::vector<float> entries;
  std::vector<int> draw_ids;
  for (const int node : subgraph.nodes()) {
    for (int at = features.pattern.offsets[node]; at < features.pattern.offsets[node + 1]; ++at) {
      matrix.columns.push_back(features.pattern.columns[at]);
      entries.push_back(features.values[at]);
      if (!training) continue;
      if (draw_ids.empty() || draw_ids.back() != at / entries_per_draw) draw_ids.push_back(at / entries_per_draw);
      matrix.ids.push_back(static_cast<int>(draw_ids.size() - 1) * entries_per_draw + at % entries_per_draw);
    }
    matrix.end_row();
  }
  SparseInput input{.matrix = upload_csr(backend, matrix), .entries = backend.upload(entries)};
  if (!training) return input;

  input.draw_ids = backend.upload(draw_ids);
  input.transposed = backend.transpose(input.matrix.view());
  std::vector<float> entries_by_id(draw_ids.size() * entries_per_draw);
  for (std::size_t at = 0; at < entries.size(); ++at) entries_by_id[matrix.ids[at]] = entries[at];
  const std::vector<int> transposed_ids = backend.download(input.transposed.ids);
  for (std::size_t at = 0; at < entries.size(); ++at) entries[at] = entries_by_id[transposed_ids[at]];
  input.transposed_entries = backend.upload(entries);
  return input;
}

}  // namespace

Input upload_input(Backend& backend, const Features& features, const Subgraph& subgraph, bool mask_per_head) {
  const auto num_entries = static_cast<double>(features.values.size());
  // Each row can leave a draw partly unused at both of its ends.
  const bool ids_fit = num_entries + 2.0 * Dropout::kDrawsPerCall * features.num_nodes() <= kMaxEntries;
  if (ids_fit && num_entries <= kMaxSparseDensity * features.num_nodes() * features.num_features()) {
    return upload_sparse(backend, features, subgraph, mask_per_head);
  }
  return DenseInput{
      backend.upload(features.dense_rows(subgraph.nodes(), HeadShape{1, features.num_features()}.width()))};
}

}  // namespace flashgat
