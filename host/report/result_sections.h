// The report's sections on how training went and how the model scores.
#pragma once

#include <string>

#include "host/train/run.h"

namespace flashgat {

std::string curves_section(const Run& run, Metric watched, LabelKind kind);
std::string scores_section(const Predictions& tested);

}  // namespace flashgat
