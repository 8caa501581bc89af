#include <algorithm>

#include "tests/support/arrays.h"
#include "tests/support/backends.h"

namespace flashgat::test {
namespace {

FLASHGAT_BACKEND_SUITE(ClassificationTest);

struct Classified {
  Metrics metrics;
  Values gradients;
};

Classified classify(Backend& backend, const Values& logits, const std::vector<int>& labels,
                    const std::vector<float>& weights = {}) {
  const Buffer<float> class_weights = backend.upload(weights);
  const HeadShape shape{1, static_cast<int>(logits.size() / labels.size())};
  const Buffer<float> rows = upload_padded(backend, logits, Padding::rows(shape));
  const Buffer<int> uploaded = backend.upload(labels);
  const Buffer<Metrics> metrics = backend.zeros<Metrics>(1);
  const Buffer<float> gradients = poisoned(backend, rows.size());
  const auto labelled = std::ranges::count_if(labels, [](int label) { return label >= 0; });
  backend.classify({static_cast<int>(labels.size()), static_cast<int>(labelled), shape, rows.data(), uploaded.data(),
                    metrics.data(), gradients.data(), class_weights.data()});
  return {backend.download(metrics)[0], read_rows(backend, gradients.data(), labels.size(), shape)};
}

TEST_P(ClassificationTest, MatchesTheFormulaForAnyNumberOfClasses) {
  constexpr std::size_t kRows = 900;
  constexpr double kLabelled = 600;
  Random random = seeded(1);
  for (const int classes : {2, 3, 7, 8, 41, 300}) {
    SCOPED_TRACE(classes);
    Values logits = random_values(random, kRows * classes, 4);
    for (double& logit : logits) logit = static_cast<float>(logit - 1000);  // Far below the padding's zeros.
    std::vector<int> labels(kRows, -1);
    Values gradients(logits.size());
    double loss = 0;
    double accuracy = 0;
    for (std::size_t row = 0; row < kRows; ++row) {
      if (row % 3 == 1) continue;
      const int label = labels[row] = random.below(classes);
      const double* first = &logits[row * classes];
      double sum = 0;
      for (int c = 0; c < classes; ++c) sum += std::exp(first[c] + 1000);
      for (int c = 0; c < classes; ++c)
        gradients[row * classes + c] = (std::exp(first[c] + 1000) / sum - (c == label ? 1 : 0)) / kLabelled;
      loss += (std::log(sum) - (first[label] + 1000)) / kLabelled;
      if (std::max_element(first, first + classes) == first + label) accuracy += 1 / kLabelled;
    }
    const Classified result = classify(backend(), logits, labels);
    EXPECT_NEAR(result.metrics.loss, loss, kTolerance * loss);
    EXPECT_NEAR(result.metrics.accuracy, accuracy, 1e-6);
    EXPECT_TRUE(close(result.gradients, gradients));
  }
}

TEST_P(ClassificationTest, WeighsEachRowByItsClass) {
  const Classified result = classify(backend(), {0, 0, 0, std::log(3.0), 9, 9}, {0, 1, -1}, {0.5F, 4});
  EXPECT_NEAR(result.metrics.loss, (0.5 * std::log(2) + 4 * std::log(4.0 / 3)) / 2, 1e-6);
  EXPECT_EQ(result.metrics.accuracy, 1);
  EXPECT_TRUE(close(result.gradients, Values{-0.125, 0.125, 0.5, -0.5, 0, 0}));
}

TEST_P(ClassificationTest, ComparesEachOutputWithItsTarget) {
  constexpr int kRows = 700;
  Random random = seeded(2);
  for (const auto& [outputs, logistic] : {std::pair(1, false), {1, true}, {5, true}, {121, true}, {300, false}}) {
    SCOPED_TRACE(outputs);
    const HeadShape shape{1, outputs};
    Values values = random_values(random, kRows * outputs, 5);
    values[0] = -200;
    values[outputs] = 200;
    std::vector<float> weights(outputs);
    for (float& weight : weights) weight = 1 + random.uniform();
    std::vector<float> targets(kRows * shape.width(), NAN);
    Values gradients(values.size());
    double loss = 0, right = 0, known = 0;
    for (std::size_t at = 0; at < values.size(); ++at) {
      if (at % 7 == 3) continue;
      const double x = values[at];
      const double y = targets[at / outputs * shape.width() + at % outputs] =
          logistic ? static_cast<float>(random.below(2)) : random.symmetric(3);
      const double weight = y == 1 ? weights[at % outputs] : 1;
      loss += logistic ? weight * std::log1p(std::exp(y == 1 ? -x : x)) : (x - y) * (x - y);
      gradients[at] = logistic ? weight * (1 / (1 + std::exp(-x)) - y) : 2 * (x - y);
      right += logistic && (x > 0) == (y == 1) ? 1 : 0;
      ++known;
    }
    for (double& gradient : gradients) gradient /= known;

    const Buffer<float> rows = upload_padded(backend(), values, Padding::rows(shape));
    const Buffer<float> answers = backend().upload(targets);
    const Buffer<float> factors = backend().upload(weights);
    const Buffer<Metrics> metrics = backend().zeros<Metrics>(1);
    const Buffer<float> result = poisoned(backend(), rows.size());
    backend().compare_outputs({kRows, static_cast<std::int64_t>(known), shape, logistic, rows.data(), answers.data(),
                               metrics.data(), result.data(), factors.data()});
    EXPECT_NEAR(backend().download(metrics)[0].loss, loss / known, kTolerance * loss / known);
    EXPECT_NEAR(backend().download(metrics)[0].accuracy, right / known, 1e-6);
    EXPECT_TRUE(close(read_rows(backend(), result.data(), kRows, shape), gradients));
  }
}

TEST_P(ClassificationTest, GivesTiesToTheFirstClass) {
  Values logits(12);
  logits[5] = logits[9] = 1;
  EXPECT_EQ(classify(backend(), logits, {5}).metrics.accuracy, 1);
  EXPECT_EQ(classify(backend(), logits, {9}).metrics.accuracy, 0);
}

}  // namespace
}  // namespace flashgat::test
