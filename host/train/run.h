#pragma once

#include <cstdint>
#include <vector>

#include "host/train/scores.h"
#include "kernels/common/training_state.h"

namespace flashgat {

/// The training of one seed.
struct Run {
  std::uint64_t seed = 0;
  std::vector<EpochMetrics> history;
  int kept_epoch = 0;  ///< Whose weights were kept, counted from 1; 0 for the initial ones.
  Scores validation;   ///< Of the kept weights, as is `test`.
  Scores test;
  double training_seconds = 0;  ///< Wall time of the epochs alone.
};

/// All that the rest of an unfinished run depends on. The arrays are as ParameterLayout lays them out.
struct Snapshot {
  Run run;
  TrainingState state;
  std::vector<float> parameters;
  std::vector<float> kept_parameters;
  std::vector<float> first_moments;
  std::vector<float> second_moments;
};

}  // namespace flashgat
