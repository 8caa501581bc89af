#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "host/train/problem.h"

namespace flashgat {

struct Run {
  std::uint64_t seed = 0;
  std::vector<EpochMetrics> history;
  int kept_epoch = 0;  ///< Whose weights were kept, counted from 1; 0 for the initial ones.
  Metrics validation;  ///< Of the kept weights, as is `test`.
  Metrics test;
  double training_seconds = 0;  ///< Wall time of the epochs alone.
};

/// Told of a run after each batch of epochs.
using RunObserver = std::function<void(const Run&)>;

/// Trains one model at a time. Construction takes all the memory and records the epoch; the back end and the problem
/// must outlive it.
class Trainer {
 public:
  Trainer(Backend& backend, const Problem& problem);
  Trainer(const Trainer&) = delete;
  Trainer& operator=(const Trainer&) = delete;
  ~Trainer() = default;

  /// Trains from `initial` until it stops, with dropout drawn from `seed`. Throws Error if the loss diverges.
  Run train(const HostModel& initial, std::uint64_t seed, const RunObserver& observer = {});
  /// The weights that the last run kept.
  HostModel kept_model();

 private:
  void queue_epoch();
  void classify(const Network& network, const Objective& objective, Metrics* metrics, float* logit_gradients = nullptr);
  Metrics evaluate(Network& network, const Objective& objective);
  void reset(const std::vector<float>& parameters, const TrainingState& state);
  Network network_for(const Objective& objective, const TrainingSetup& training = {});

  Backend& backend_;
  const Problem& problem_;
  std::unique_ptr<Blas> blas_;
  Buffer<TrainingState> state_;
  Buffer<EpochMetrics> history_;
  Buffer<float> parameters_;
  Buffer<float> kept_parameters_;
  Buffer<float> gradients_;
  Buffer<float> first_moments_;
  Buffer<float> second_moments_;
  Network training_;
  Network validation_;
  std::optional<Network> test_;  // Absent where the validation network covers the test nodes too.
  std::function<void()> epoch_;
};

}  // namespace flashgat
