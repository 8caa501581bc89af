// What the commands share in reading their data and guarding their files.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "host/cli/console.h"
#include "host/cli/options.h"

namespace flashgat::cli {

inline constexpr const char* kStateDictNote =
    "the model is a state dict, so its activations, slope and loops are assumed; `flashgat import` lists and sets them";

/// A path, which may be empty, under the name that a message gives it.
struct NamedPath {
  std::string name;
  std::string path;
};

/// Finds out before the work, not after it, that an output cannot be written, or would destroy a data file, one of
/// `inputs` or another output.
void check_outputs(const std::vector<NamedPath>& outputs, std::vector<NamedPath> inputs);

std::vector<NamedPath> data_paths(const DataOptions& data);

/// Shows any download's progress.
Dataset load_data(const DataOptions& data, const MachineOptions& machine, Console& console);

}  // namespace flashgat::cli
