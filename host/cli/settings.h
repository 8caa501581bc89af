// From the options of `train` to what is trained.
#pragma once

#include <string>

#include "host/cli/options.h"
#include "host/train/recipe.h"

namespace flashgat::cli {

/// The named recipe with the options laid over it. Throws Error where they contradict each other.
Recipe choose_recipe(const TrainOptions& options, const std::string& data_name);

/// Reads --init. Throws Error where the options describe another architecture.
Imported load_initial_model(const TrainOptions& options);

/// Renumbers the labels to a model's classes. Throws Error if the data has a class that the model lacks.
void adopt_classes(LabelledGraph& graph, const std::vector<std::string>& class_names);

}  // namespace flashgat::cli
