// The part of training that lives in back-end memory, so that epochs follow one another without the host.
#pragma once

#include <cfloat>
#include <cmath>
#include <cstdint>

#include "kernels/common/dropout.h"
#include "kernels/common/operations.h"

namespace flashgat {

enum class StopRule : std::uint8_t {
  kLoss,          ///< An epoch that lowers the validation loss is kept, and resets the patience.
  kTiedScore,     ///< The same for one that ties or beats the best validation score.
  kLossAndScore,  ///< Tying or beating either best resets the patience; doing both keeps the epoch.
  kScore,         ///< An epoch is kept for a better validation score, or for the best one at a lower loss.
};

/// Under kScore, a smaller relative gain is kept but does not reset the patience, or a large validation set would go on
/// finding some for ever.
inline constexpr float kLeastGain = 1e-3F;

struct EarlyStopping {
  StopRule rule = StopRule::kLoss;
  int patience = 100;
};

struct EpochMetrics {
  Metrics train;
  Metrics validation;
  float score = 0;  ///< On validation, and higher is better: the accuracy, or a metric that the host takes.
};

inline constexpr double kAdamBeta1 = 0.9;
inline constexpr double kAdamBeta2 = 0.999;
inline constexpr float kAdamEpsilon = 1e-8F;

enum class Phase : std::uint8_t { kRunning, kStopped, kDiverged };

struct TrainingState {
  RandomClock clock;  ///< Its step counts finished steps.
  double beta1_power = kAdamBeta1;
  double beta2_power = kAdamBeta2;
  EpochMetrics current;
  float best_loss = FLT_MAX;  ///< On validation, as is the score. The two may be of different epochs.
  float best_score = -FLT_MAX;
  float progress_score = -FLT_MAX;  ///< When a gain last reset the patience.
  int epochs = 0;                   ///< Finished ones.
  int kept_epoch = 0;               ///< Counted from 1; 0 stands for the initial weights.
  int waited = 0;
  Phase phase = Phase::kRunning;  ///< Nothing changes once this is not kRunning.

  FLASHGAT_HOST_DEVICE void end_step() {
    ++clock.step;
    beta1_power *= kAdamBeta1;
    beta2_power *= kAdamBeta2;
  }

  /// Judges `current`. Returns whether the epoch's weights are the ones to keep.
  FLASHGAT_HOST_DEVICE bool end_epoch(const EarlyStopping& stopping) {
    ++epochs;
    const float loss = current.validation.loss;
    if (!(current.train.loss <= FLT_MAX && loss <= FLT_MAX)) {  // Written so that NaN fails.
      phase = Phase::kDiverged;
      return false;
    }
    const bool scores = current.score >= best_score;
    bool keep = stopping.rule == StopRule::kLoss ? loss < best_loss : scores;
    bool progressed = keep;
    if (stopping.rule == StopRule::kScore) {
      const bool breaks_tie = current.score == best_score && loss < best_loss;
      const bool gains = current.score > progress_score + kLeastGain * fabsf(progress_score);
      if (gains) progress_score = current.score;
      keep = current.score > best_score || breaks_tie;
      progressed = gains || breaks_tie;
    }
    if (stopping.rule == StopRule::kLossAndScore) {
      keep = scores && loss <= best_loss;
      progressed = scores || loss <= best_loss;
    }
    best_loss = fminf(best_loss, loss);
    best_score = fmaxf(best_score, current.score);
    waited = progressed ? 0 : waited + 1;
    if (waited >= stopping.patience) phase = Phase::kStopped;
    if (keep) kept_epoch = epochs;
    return keep;
  }

  /// Both, for an epoch of one step that is scored by its accuracy.
  FLASHGAT_HOST_DEVICE bool advance(const EarlyStopping& stopping) {
    current.score = current.validation.accuracy;
    end_step();
    return end_epoch(stopping);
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
