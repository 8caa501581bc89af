#pragma once

#include "host/cli/option_group.h"
#include "host/cli/options.h"

namespace flashgat::cli {

/// DATA, or the tables that stand in for it. `fits` is for the commands that decide how columns are encoded.
void add_data_options(CLI::App& command, DataOptions& options, bool fits);
/// Throws CLI::ValidationError unless there is exactly one source of data, or none and it `has_default`.
void check_data_options(const CLI::App& command, DataOptions& options, bool has_default);

void add_node_options(const Group& group, NodeChoice& choice, const std::string& help);

}  // namespace flashgat::cli
