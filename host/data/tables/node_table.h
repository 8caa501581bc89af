// Finding the ids of a node table, and the rows under a table that are no part of it.
#pragma once

#include "host/data/tables/edge_table.h"

namespace flashgat {

/// The column that the options name, else the model's, else one that is named like ids, else the first.
int find_id_column(const Table& nodes, const ReadOptions& options);

/// Takes out last rows of totals or remarks, which no edge names, and notes them.
void drop_footers(Table& nodes, int id_column, Table& edges, EdgeEnds ends, std::vector<std::string>& notes);

}  // namespace flashgat
