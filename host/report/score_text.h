// Scores in words and in tables, as the console and the report both show them.
#pragma once

#include <string>
#include <vector>

#include "host/train/scores.h"

namespace flashgat {

std::string_view metric_title(Metric metric, LabelKind kind);
/// Shares as percentages.
std::string format_score(Metric metric, double value);
/// Each score that is defined, but for the loss, as in "accuracy 91.2%, macro-F1 0.874".
std::string describe_scores(const Scores& scores, LabelKind kind);

/// A header, and a row for each of the first `most` classes or labels. Empty for a regression.
std::vector<std::vector<std::string>> class_table(const Predictions& predictions, int most);

}  // namespace flashgat
