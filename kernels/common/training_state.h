// The part of training that lives in back-end memory, so that epochs follow one another without the host.
#pragma once

#include <cfloat>
#include <cmath>
#include <cstdint>

#include "kernels/common/dropout.h"
#include "kernels/common/operations.h"

namespace flashgat {

enum class StopRule : std::uint8_t {
  kLoss,             ///< An epoch that lowers the validation loss is kept, and resets the patience.
  kAccuracy,         ///< The same for one that ties or beats the best validation accuracy.
  kLossAndAccuracy,  ///< Tying or beating either best resets the patience; doing both keeps the epoch.
};

struct EarlyStopping {
  StopRule rule = StopRule::kLoss;
  int patience = 100;
};

struct EpochMetrics {
  Metrics train;
  Metrics validation;
};

inline constexpr double kAdamBeta1 = 0.9;
inline constexpr double kAdamBeta2 = 0.999;
inline constexpr float kAdamEpsilon = 1e-8F;

enum class Phase : std::uint8_t { kRunning, kStopped, kDiverged };

struct TrainingState {
  RandomClock clock;  ///< Its step counts finished epochs.
  double beta1_power = kAdamBeta1;
  double beta2_power = kAdamBeta2;
  EpochMetrics current;
  Metrics best{FLT_MAX, 0};  ///< The lowest validation loss and the highest accuracy, each of any epoch.
  int kept_epoch = 0;        ///< Counted from 1; 0 stands for the initial weights.
  int waited = 0;
  Phase phase = Phase::kRunning;  ///< Nothing changes once this is not kRunning.

  /// Judges `current` and moves on to the next epoch. Returns whether the epoch's weights are the ones to keep.
  FLASHGAT_HOST_DEVICE bool advance(const EarlyStopping& stopping) {
    ++clock.step;
    beta1_power *= kAdamBeta1;
    beta2_power *= kAdamBeta2;
    const Metrics now = current.validation;
    if (!(current.train.loss <= FLT_MAX && now.loss <= FLT_MAX)) {  // Written so that NaN fails.
      phase = Phase::kDiverged;
      return false;
    }
    const bool accurate = now.accuracy >= best.accuracy;
    bool keep = stopping.rule == StopRule::kLoss ? now.loss < best.loss : accurate;
    bool progressed = keep;
    if (stopping.rule == StopRule::kLossAndAccuracy) {
      keep = accurate && now.loss <= best.loss;
      progressed = accurate || now.loss <= best.loss;
    }
    best = {fminf(best.loss, now.loss), fmaxf(best.accuracy, now.accuracy)};
    waited = progressed ? 0 : waited + 1;
    if (waited >= stopping.patience) phase = Phase::kStopped;
    if (keep) kept_epoch = static_cast<int>(clock.step);
    return keep;
  }
};

/// One Adam step with L2 added to the gradient, as torch.optim.Adam takes it.
struct AdamStep {
  const TrainingState* state = nullptr;
  float learning_rate = 0;
  float weight_decay = 0;
  std::int64_t count = 0;  ///< A multiple of 16.
  float* parameters = nullptr;
  const float* gradients = nullptr;
  float* first_moments = nullptr;
  float* second_moments = nullptr;

  FLASHGAT_HOST_DEVICE float step_size() const { return learning_rate / static_cast<float>(1 - state->beta1_power); }
  /// The factor that takes the bias out of the root of a second moment.
  FLASHGAT_HOST_DEVICE float root_correction() const { return 1 / sqrtf(static_cast<float>(1 - state->beta2_power)); }
};

/// Records the epoch, applies early stopping and copies the parameters if they are the best so far.
struct EpochEnd {
  static constexpr int kHistory = 64;

  TrainingState* state = nullptr;
  EarlyStopping stopping;
  EpochMetrics* history = nullptr;  ///< A ring: epoch e, counted from 0, is at e % kHistory.
  std::int64_t count = 0;           ///< A multiple of 16.
  const float* parameters = nullptr;
  float* kept_parameters = nullptr;
};

}  // namespace flashgat
