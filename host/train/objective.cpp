#include "host/train/objective.h"

#include <algorithm>
#include <cmath>

namespace flashgat {

Objective::Objective(Backend& backend, const LabelledGraph& data, const Architecture& architecture,
                     std::span<const int> rows, std::span<const int> members, std::vector<float> class_weights)
    : kind_(data.label_kind),
      shape_(architecture.layers.back().output_shape()),
      output_scaling_(architecture.output_scaling),
      num_rows_(static_cast<int>(rows.size())) {
  std::vector<bool> counts(rows.size() != members.size() ? data.num_nodes() : 0);
  for (const int node : counts.empty() ? std::span<const int>() : members) counts[node] = true;
  for (int row = 0; row < num_rows_; ++row) {
    if (!counts.empty() && !counts[rows[row]]) continue;
    member_rows_.push_back(row);
    nodes_.push_back(rows[row]);
  }

  if (kind_ == LabelKind::kMulticlass) {
    std::vector<int> labels(num_rows_, LabelledGraph::kUnlabelled);
    double total_weight = 0;
    for (const int row : member_rows_) {
      labels[row] = data.labels[rows[row]];
      if (!class_weights.empty()) total_weight += class_weights[labels[row]];
    }
    // The loss is then a weighted mean, as torch takes it.
    for (float& weight : class_weights)
      weight = static_cast<float>(weight * static_cast<double>(nodes_.size()) / total_weight);
    labels_ = backend.upload(labels);
  } else {
    Matrix targets = Matrix::filled(num_rows_, shape_.width(), NAN);
    for (const int row : member_rows_) {
      for (int column = 0; column < shape_.channels; ++column) {
        float target = data.targets.row(rows[row])[column];
        if (!output_scaling_.empty()) target = (target - output_scaling_.shift[column]) / output_scaling_.scale[column];
        targets.row(row)[column] = target;
        num_known_ += std::isnan(target) ? 0 : 1;
      }
    }
    targets_ = backend.upload(targets.values);
  }
  weights_ = backend.upload(class_weights);
}

void Objective::measure(Backend& backend, const float* outputs, Metrics* metrics, float* gradients) const {
  if (kind_ == LabelKind::kMulticlass) {
    backend.classify({num_rows_, static_cast<int>(nodes_.size()), shape_, outputs, labels_.data(), metrics, gradients,
                      weights_.data()});
  } else {
    backend.compare_outputs({num_rows_, num_known_, shape_, kind_ == LabelKind::kMultilabel, outputs, targets_.data(),
                             metrics, gradients, weights_.data()});
  }
}

Matrix Objective::read_outputs(Backend& backend, const float* outputs) const {
  Matrix rows =
      Matrix{shape_.width(), backend.read(outputs, static_cast<std::size_t>(num_rows_) * shape_.width())}.select(
          member_rows_, shape_.channels);
  for (int row = 0; row < rows.num_rows(); ++row) output_scaling_.apply(rows.row(row));
  return rows;
}

}  // namespace flashgat
