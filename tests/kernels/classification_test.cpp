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

Classified classify(Backend& backend, const Values& logits, const std::vector<int>& labels) {
  const HeadShape shape{1, static_cast<int>(logits.size() / labels.size())};
  const Buffer<float> rows = upload_padded(backend, logits, Padding::rows(shape));
  const Buffer<int> uploaded = backend.upload(labels);
  const Buffer<Metrics> metrics = backend.zeros<Metrics>(1);
  const Buffer<float> gradients = poisoned(backend, rows.size());
  const auto labelled = std::ranges::count_if(labels, [](int label) { return label >= 0; });
  backend.classify({static_cast<int>(labels.size()), static_cast<int>(labelled), shape, rows.data(), uploaded.data(),
                    metrics.data(), gradients.data()});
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

TEST_P(ClassificationTest, GivesTiesToTheFirstClass) {
  Values logits(12);
  logits[5] = logits[9] = 1;
  EXPECT_EQ(classify(backend(), logits, {5}).metrics.accuracy, 1);
  EXPECT_EQ(classify(backend(), logits, {9}).metrics.accuracy, 0);
}

}  // namespace
}  // namespace flashgat::test
