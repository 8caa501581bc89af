#include "host/train/scores.h"

#include <gtest/gtest.h>

namespace flashgat::test {
namespace {

TEST(Scores, OfClassesLeaveOutOneThatNeverOccurs) {
  const LabelledGraph data{.class_names = {"a", "b", "c"}, .labels = {0, 0, 0, 1, 1}};
  const Matrix logits{3, {2, 0, -90, 1, 0, -90, 0, 1, -90, 0, 1, -90, 0, 3, -90}};
  const std::vector<int> nodes = first_nodes(5);
  const Predictions predictions{data, nodes, logits};
  const Scores scores = predictions.scores();
  EXPECT_FLOAT_EQ(scores.accuracy, 0.8F);
  EXPECT_FLOAT_EQ(scores.f1, 0.8F);
  EXPECT_FLOAT_EQ(scores.roc_auc, 5.5F / 6);  // One pair of six ties.
  EXPECT_TRUE(std::isnan(scores.rmse));
  EXPECT_DOUBLE_EQ(predictions.outcomes()[1].precision(), 2.0 / 3);
  EXPECT_DOUBLE_EQ(predictions.outcomes()[0].recall(), 2.0 / 3);
}

TEST(Scores, OfLabelsAndNumbersLeaveOutUnknownTargets) {
  LabelledGraph data{
      .label_kind = LabelKind::kMultilabel, .class_names = {"a", "b"}, .targets = {2, {1, 0, 0, NAN, 1, 1}}};
  const Matrix outputs{2, {2, 1, 1, 50, -1, 3}};
  const std::vector<int> nodes = first_nodes(3);
  const Scores scores = Predictions{data, nodes, outputs}.scores();
  EXPECT_FLOAT_EQ(scores.accuracy, 0.4F);
  EXPECT_FLOAT_EQ(scores.f1, 4.0F / 7);
  EXPECT_FLOAT_EQ(scores.roc_auc, 0.75F);
  data.label_kind = LabelKind::kRegression;
  EXPECT_FLOAT_EQ((Predictions{data, nodes, outputs}.scores().rmse), std::sqrt(11.0F / 5));
}

}  // namespace
}  // namespace flashgat::test
