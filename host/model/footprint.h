#pragma once

#include <cstddef>
#include <vector>

#include "host/model/network.h"

namespace flashgat {

struct BlockSize {
  int num_sources = 0;
  int num_targets = 0;
  int num_edges = 0;
};

std::vector<BlockSize> block_sizes(const Neighbourhood& field);

/// The device memory of a pass and its network, without allocating any. `dropout` is given for a training pass.
std::size_t pass_bytes(Backend& backend, const PreparedGraph& graph, const ParameterLayout& layout,
                       const std::vector<BlockSize>& sizes, Precision precision,
                       const std::optional<DropoutPlan>& dropout = std::nullopt, int first_layer = 0);

}  // namespace flashgat
