#pragma once

#include "host/cli/console.h"
#include "host/cli/options.h"
#include "host/report/predictor.h"

namespace flashgat::cli {

/// A model and data that is read for it, as `predict` and `explain` start with. It prints what it read.
class ModelOnData {
 public:
  ModelOnData(const ScoringOptions& options, Console& console);

  const Dataset& dataset() const { return dataset_; }
  const Predictor& predictor() const { return *predictor_; }
  /// Whether the data's labels are numbered as the model's outputs are.
  bool has_labels() const { return has_labels_; }

 private:
  void match_labels(HostModel& model, Console& console);

  Dataset dataset_;
  bool has_labels_ = false;
  std::unique_ptr<Context> context_;
  std::unique_ptr<Predictor> predictor_;
};

}  // namespace flashgat::cli
