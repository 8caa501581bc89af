#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "host/train/checkpoint.h"
#include "host/train/trainer.h"

namespace flashgat {

/// The functions are optional, and are called one at a time but from any thread.
struct ExperimentSpec {
  std::uint64_t first_seed = 0;
  int num_runs = 1;
  const HostModel* initial = nullptr;  ///< Optional: every run starts from these weights, not from its seed's.
  std::function<void(const Trainer&)> on_progress;
  std::function<void(const Run&)> on_finish;

  Checkpoint resumed;
  /// Called every so many seconds, less often if it is slow, and on an interruption.
  std::function<void(const Checkpoint&)> on_checkpoint;
  double checkpoint_seconds = 5;
  std::function<bool()> is_interrupted;
};

struct Experiment {
  std::vector<Run> runs;  ///< In the order of their seeds. An interruption leaves out those without a whole epoch.
  bool interrupted = false;
  int best_run = 0;  ///< By the watched validation score, then by validation loss, then by seed.
  HostModel best_model;
  Matrix test_outputs;   ///< Of that model, for the nodes of the problem's test objective.
  int side_by_side = 1;  ///< How many runs trained at once.
  /// The longest time that one of those spent on epochs, over the epochs of all.
  double seconds_per_epoch = 0;
};

/// Trains consecutive seeds, side by side where one of them leaves the device partly idle. A seed's result does not
/// depend on what trains beside it, nor on where it was interrupted and resumed.
Experiment run_experiment(Backend& backend, const Problem& problem, const ExperimentSpec& spec);

}  // namespace flashgat
