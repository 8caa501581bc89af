// The columns of a node table that are no features: labels, the split and graph ids.
#pragma once

#include "host/data/dataset.h"
#include "host/data/tables/table.h"

namespace flashgat {

/// Reads the labels and the split, and returns their columns. Where the data is only to be scored, a fault in them is
/// a note.
std::vector<int> read_answers(const Table& nodes, int id_column, const ReadOptions& options, Dataset& dataset);

/// Sets the graph's ids, and returns their names.
std::vector<std::string> read_graph_ids(const Table& nodes, int column, LabelledGraph& graph);

}  // namespace flashgat
