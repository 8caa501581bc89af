#pragma once

#include "host/data/data_files.h"
#include "host/data/dataset.h"

namespace flashgat {

inline constexpr std::string_view kOgbEdgeFile = "raw/edge.csv.gz";

/// Whether a path could be of one of the files that are read.
bool is_ogb_file(std::string_view file);

/// A node-property data set of the Open Graph Benchmark, with one kind of node. `folder` is empty or ends in a slash.
Dataset read_ogb(DataFiles& files, const std::string& folder, const ReadOptions& options);

}  // namespace flashgat
