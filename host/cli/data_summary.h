// What was read, in words.
#pragma once

#include "host/cli/console.h"
#include "host/data/dataset.h"

namespace flashgat::cli {

/// `num_edges` are the directed ones that a model sees.
void print_data(Console& console, const Dataset& dataset, std::int64_t num_edges);
void print_split(Console& console, const Dataset& dataset);
/// For data without labels: where they could be.
std::string missing_labels(const Dataset& dataset);

/// As in "1.2 GiB".
std::string format_bytes(std::size_t bytes);

}  // namespace flashgat::cli
