// Models as named tensors, under the keys of today's PyG.
#pragma once

#include <string>

#include "flashgat/tensors.h"
#include "host/model/model.h"

namespace flashgat {

/// Under the keys of a module whose layers are `conv1`, `conv2`, `linear1`, `norm1` and so on.
Tensors to_state_dict(const HostModel& model);
/// Its inverse. Throws Error for a tensor that is missing, left over, misshapen or not finite.
HostModel from_state_dict(const Architecture& architecture, Tensors tensors);

/// The same with a prefix of the caller's for each layer.
Tensors to_state_dict(const HostModel& model, const std::vector<std::string>& prefixes);
HostModel from_state_dict(const Architecture& architecture, const std::vector<std::string>& prefixes, Tensors tensors);

/// The shape of a tensor that must have `rank` dimensions, each of which is positive and fits an int.
std::vector<int> shape_of(const Tensors& tensors, const std::string& name, std::size_t rank);
/// Removes a tensor that must have this shape and be finite, and returns its values.
std::vector<float> take(Tensors& tensors, const std::string& name, const std::vector<std::int64_t>& shape);

}  // namespace flashgat
