// What `train` tells of its work: in words, as JSON and as a log.
#pragma once

#include <string>

#include "host/cli/console.h"
#include "host/cli/job.h"
#include "host/train/experiment.h"
#include "kernels/devices.h"

namespace flashgat::cli {

/// The lines on the model and on how it is trained, which `inspect` shows too.
void print_plan(Console& console, const Job& job, const TrainOptions& options);

struct TrainingOutput {
  const TrainOptions& options;
  const DeviceChoice& device;
  const Job& job;
  const Problem& problem;

  void print_setup(Console& console) const;
  void print_progress(Console& console, const Trainer& trainer) const;
  void print_run(Console& console, const Run& run) const;
  void print_summary(Console& console, const Experiment& experiment) const;
  void print_json(const Experiment& experiment) const;
  /// A row for each epoch. With several runs, a last column gives the seed.
  std::string epoch_log(const Experiment& experiment) const;

  /// Of the best run.
  Predictions tested(const Experiment& experiment) const {
    return {job.dataset.graph, problem.test().objective.nodes(), experiment.test_outputs};
  }

 private:
  LabelKind kind() const { return job.dataset.graph.label_kind; }
  /// The score that stands for a run.
  Metric headline() const;
};

/// As aligned lines.
void print_class_table(Console& console, const Predictions& predictions);

}  // namespace flashgat::cli
