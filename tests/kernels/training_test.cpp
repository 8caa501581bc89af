#include <limits>

#include "tests/support/arrays.h"
#include "tests/support/backends.h"

namespace flashgat::test {
namespace {

/// A letter for each epoch: k if it is kept, r if it only resets the patience, - if neither, and . once stopped.
std::string verdicts(StopRule rule, const std::vector<Metrics>& validation) {
  TrainingState state;
  std::string letters;
  for (const Metrics& metrics : validation) {
    state.current.validation = metrics;
    const bool running = state.phase == Phase::kRunning;
    letters += !running ? '.' : state.advance({rule, 2}) ? 'k' : state.waited == 0 ? 'r' : '-';
  }
  return letters;
}

TEST(EarlyStopping, FollowsEachRule) {
  const std::vector<Metrics> epochs{{1, 0.5F}, {0.9F, 0.4F}, {0.9F, 0.5F}, {0.8F, 0.6F},
                                    {2, 0.7F}, {2, 0.1F},    {2, 0.1F},    {0, 1}};
  EXPECT_EQ(verdicts(StopRule::kLoss, epochs), "kk-k--..");
  EXPECT_EQ(verdicts(StopRule::kTiedScore, epochs), "k-kkk--.");
  EXPECT_EQ(verdicts(StopRule::kLossAndScore, epochs), "krkkr--.");
  EXPECT_EQ(
      verdicts(StopRule::kScore, {{1, 0.5F}, {0.9F, 0.5F}, {0.9F, 0.5F}, {2, 0.6F}, {0, 0.5F}, {1, 0.6F}, {0, 1}}),
      "kk-k--.");
  EXPECT_EQ(verdicts(StopRule::kScore, {{1, 0.5F}, {1, 0.5003F}, {1, 0.5006F}, {1, 0.5007F}, {1, 0.5008F}, {1, 1}}),
            "kkkkk.");
}

TEST(EarlyStopping, NeverKeepsALossThatIsNotFinite) {
  for (const float loss : {std::numeric_limits<float>::quiet_NaN(), std::numeric_limits<float>::infinity()}) {
    TrainingState state{.current = {.validation = {loss, 1}}};
    EXPECT_FALSE(state.advance({StopRule::kTiedScore, 5}));
    EXPECT_EQ(state.phase, Phase::kDiverged);
  }
}

FLASHGAT_BACKEND_SUITE(OptimiserTest);

TEST_P(OptimiserTest, TakesAdamStepsKeepsTheBestAndThenChangesNothing) {
  constexpr int kCount = 4112;
  const Padding flat{1, 1};
  Random random = seeded(1);
  Values expected = random_values(random, kCount, 0.1F);
  const Values gradient = random_values(random, kCount, 0.01F);
  const Buffer<float> parameters = upload_padded(backend(), expected, flat);
  const Buffer<float> gradients = upload_padded(backend(), gradient, flat);
  const Buffer<float> first = backend().zeros<float>(kCount);
  const Buffer<float> second = backend().zeros<float>(kCount);
  const Buffer<float> kept = backend().zeros<float>(kCount);
  const Buffer<EpochMetrics> history = backend().zeros<EpochMetrics>(EpochEnd::kHistory);
  // The loss never falls, so the first epoch is kept and the fourth is the last.
  const Buffer<TrainingState> state = backend().upload(std::vector{TrainingState{.current = {.validation = {2, 0}}}});
  for (int epoch = 0; epoch < 7; ++epoch) {
    backend().adam(
        {state.data(), 0.01F, 0.05F, kCount, parameters.data(), gradients.data(), first.data(), second.data()});
    backend().end_epoch({state.data(), {StopRule::kLoss, 3}, history.data(), kCount, parameters.data(), kept.data()});
  }

  Values means(kCount);
  Values squares(kCount);
  for (int step = 1; step <= 4; ++step) {
    for (int i = 0; i < kCount; ++i) {
      const double total = gradient[i] + 0.05 * expected[i];
      means[i] = 0.9 * means[i] + 0.1 * total;
      squares[i] = 0.999 * squares[i] + 0.001 * total * total;
      expected[i] -=
          0.01 * means[i] / (1 - std::pow(0.9, step)) / (std::sqrt(squares[i] / (1 - std::pow(0.999, step))) + 1e-8);
    }
    if (step == 1) {
      EXPECT_TRUE(close(unpadded(backend().download(kept), flat), expected));
    }
  }
  EXPECT_TRUE(close(unpadded(backend().download(parameters), flat), expected));
  const TrainingState last = backend().download(state)[0];
  EXPECT_EQ(last.clock.step, 4U);
  EXPECT_EQ(last.kept_epoch, 1);
  EXPECT_EQ(last.phase, Phase::kStopped);
  EXPECT_EQ(backend().download(history)[3].validation.loss, 2);
  EXPECT_EQ(backend().download(history)[4].validation.loss, 0);
}

}  // namespace
}  // namespace flashgat::test
