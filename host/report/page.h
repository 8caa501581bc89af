#pragma once

#include <string>
#include <utility>
#include <vector>

#include "host/data/dataset.h"
#include "host/report/predictor.h"
#include "host/train/run.h"

namespace flashgat {

struct ReportContents {
  const Dataset& dataset;
  const Predictor& predictor;
  std::vector<std::pair<std::string, std::string>> summary;  ///< Labelled lines.
  const Predictions* tested = nullptr;                       ///< Optional, as is the run.
  const Run* run = nullptr;
  Metric watched = Metric::kAccuracy;
  std::vector<int> chosen_nodes;  ///< Whose attention is drawn. A few are picked if there are none.
};

/// One page of HTML, whose size does not grow with the graph.
std::string report_page(const ReportContents& contents);

}  // namespace flashgat
