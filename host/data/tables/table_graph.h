#pragma once

#include "host/data/dataset.h"

namespace flashgat {

/// Reads `options.nodes` and `options.edges`, as docs/tables.md describes. Throws Error, naming the file, the line and
/// the value.
Dataset read_tables(const ReadOptions& options);

}  // namespace flashgat
