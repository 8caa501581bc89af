// From the options of `train` to what is trained.
#pragma once

#include <string>

#include "host/cli/console.h"
#include "host/cli/options.h"
#include "host/train/recipe.h"

namespace flashgat::cli {

struct Job {
  Dataset dataset;
  std::optional<HostModel> initial;
  std::string recipe_name;
  /// These two are set by `plan_training`.
  Recipe recipe;
  Architecture architecture;

  /// Reads --init and the data. Throws Error where the options describe another architecture than that of --init.
  Job(const TrainOptions& options, Console& console);
  /// Lays the options over the recipe. Throws Error where they contradict each other, or the data has no labels.
  void plan_training(const TrainOptions& options);

  /// The trained weights, with all that is needed to read and name things as here.
  HostModel as_model(HostModel weights) const;
};

/// The flags that give a recipe's fan-outs and batch size.
std::string sampling_flags(const Recipe& recipe);

}  // namespace flashgat::cli
