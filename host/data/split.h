// Splits for data that comes without one.
#pragma once

#include "host/data/dataset.h"

namespace flashgat {

/// Planetoid's proportions: 20 nodes of each class train, 500 others validate and 1,000 test. A small class gives at
/// most a third of its nodes, and a small graph shares what is left one to two. The draw is always the same.
void split_like_planetoid(Dataset& dataset);

/// pyGAT's fixed rows. Throws Error for fewer than 1,500 nodes.
void split_like_pygat(Dataset& dataset);

}  // namespace flashgat
