#pragma once

#include <cstdint>
#include <vector>

#include "host/train/trainer.h"

namespace flashgat {

struct ExperimentSpec {
  std::uint64_t first_seed = 0;
  int num_runs = 1;
  const HostModel* initial = nullptr;  ///< Optional: every run starts from these weights, not from its seed's.
  /// Both are optional, and are called one at a time but from any thread.
  RunObserver on_progress;
  RunObserver on_finish;
};

struct Experiment {
  std::vector<Run> runs;  ///< In the order of their seeds.
  int best_run = 0;       ///< By validation accuracy, then validation loss, then seed.
  HostModel best_model;
  int side_by_side = 1;  ///< How many runs trained at once.
  /// The longest time that one of those spent on epochs, over the epochs of all.
  double seconds_per_epoch = 0;
};

/// Trains consecutive seeds, side by side where one of them leaves the device partly idle. A seed's result does not
/// depend on what trains beside it.
Experiment run_experiment(Backend& backend, const Problem& problem, const ExperimentSpec& spec);

}  // namespace flashgat
