// What `train` tells of its work: in words, as JSON and as a log.
#pragma once

#include <string>

#include "host/cli/console.h"
#include "host/cli/settings.h"
#include "host/data/dataset.h"
#include "host/train/experiment.h"
#include "kernels/devices.h"

namespace flashgat::cli {

struct Report {
  const TrainOptions& options;
  const DeviceChoice& device;
  const Dataset& dataset;
  const Problem& problem;

  void print_setup(Console& console) const;
  void print_progress(Console& console, const Run& run) const;
  void print_run(Console& console, const Run& run) const;
  void print_summary(Console& console, const Experiment& experiment) const;
  std::string json(const Experiment& experiment) const;
};

/// A row for each epoch. With several runs, a last column gives the seed.
std::string epoch_log(const Experiment& experiment);

}  // namespace flashgat::cli
