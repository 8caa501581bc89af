// From the options of `train` to what is trained, and where.
#pragma once

#include <memory>
#include <string>

#include "host/cli/options.h"
#include "host/train/recipe.h"

namespace flashgat::cli {

struct DeviceChoice {
  std::unique_ptr<Backend> backend;
  std::string reason;  ///< Why `auto` chose it; empty if the user did.

  std::string name() const { return backend->device() == Device::kCuda ? "cuda" : "cpu"; }
};

DeviceChoice choose_device(const TrainOptions& options);

/// The named recipe with the options laid over it. Throws Error where they contradict each other.
Recipe choose_recipe(const TrainOptions& options, const std::string& data_name);

/// Reads --init. Throws Error where the options describe another architecture.
Model load_initial_model(const TrainOptions& options);

/// Renumbers the labels to a model's classes. Throws Error if the data has a class that the model lacks.
void adopt_classes(LabelledGraph& graph, const std::vector<std::string>& class_names);

}  // namespace flashgat::cli
