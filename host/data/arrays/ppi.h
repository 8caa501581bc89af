#pragma once

#include <array>

#include "host/data/data_files.h"
#include "host/data/dataset.h"

namespace flashgat {

inline constexpr std::array<std::string_view, 12> kPpiFiles{
    "train_graph.json", "train_feats.npy", "train_labels.npy", "train_graph_id.npy",
    "valid_graph.json", "valid_feats.npy", "valid_labels.npy", "valid_graph_id.npy",
    "test_graph.json",  "test_feats.npy",  "test_labels.npy",  "test_graph_id.npy"};

/// The three parts become one graph, with a graph id for each node. `folder` is empty or ends in a slash.
Dataset read_ppi(DataFiles& files, const std::string& folder, const ReadOptions& options);

}  // namespace flashgat
