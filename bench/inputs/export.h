#pragma once

#include <filesystem>

#include "bench/inputs/graphs.h"

namespace flashgat::bench {

/// Writes the planned graph, and its data set if it has one, as raw arrays named NAME.int32 or NAME.float32, so that
/// the peers are timed on exactly the same input.
void export_graph(Backend& backend, const BenchGraph& graph, const std::filesystem::path& folder);

}  // namespace flashgat::bench
