// The columns of a node table that are no features: labels, the split and graph ids.
#pragma once

#include <span>

#include "host/data/dataset.h"
#include "host/data/tables/table.h"

namespace flashgat {

/// One column holds classes or numbers to regress on. Several hold yes or no each, or numbers.
void read_labels(const Table& nodes, std::span<const int> columns, std::optional<LabelKind> kind, LabelledGraph& graph);

/// Follows the labels, since a node without one is left out.
Split read_split(const Table& nodes, int column, const LabelledGraph& graph);

/// Sets the graph's ids, and returns their names.
std::vector<std::string> read_graph_ids(const Table& nodes, int column, LabelledGraph& graph);

}  // namespace flashgat
