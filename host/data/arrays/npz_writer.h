#pragma once

#include <string>

#include "host/graph/labelled_graph.h"
#include "host/model/model.h"

namespace flashgat {

/// The bytes of an .npz under PyG's names, with the features and directed edges as the model's first layer is given
/// them.
std::string prepared_npz(const LabelledGraph& graph, const Architecture& architecture);

}  // namespace flashgat
