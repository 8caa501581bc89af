#pragma once

#include <initializer_list>
#include <utility>

#include "host/graph/labelled_graph.h"
#include "host/support/random.h"
#include "kernels/reference/attention.h"

namespace flashgat::test {

/// From (source, target) pairs.
HostEdges edges_of(std::initializer_list<std::pair<int, int>> pairs);

/// Directed, with loops and duplicates, in no order. Node i has `degrees[i]` incoming edges and about as many
/// outgoing ones; later nodes have up to four, and the last of each side has none.
HostEdges random_edges(Random& random, int num_sources, int num_targets, const std::vector<int>& degrees = {});

/// The edges in the matrix's order, so that an edge's index is its id.
reference::Graph reference_graph(Backend& backend, const Csr& incoming);

/// Features that tell a little about the labels, and edges that mostly join a class.
LabelledGraph random_task(Random& random, int num_nodes, int num_features, int num_classes, float density);

}  // namespace flashgat::test
