// Models as named tensors.
#pragma once

#include "host/model/model.h"
#include "host/model/safetensors.h"

namespace flashgat {

/// Under the keys of a PyG module whose layers are `conv1`, `conv2` and so on.
Tensors to_state_dict(const Model& model);

/// The inverse of `to_state_dict`. Throws Error for a tensor that is missing, left over, misshapen or not finite.
Model from_state_dict(const Architecture& architecture, Tensors tensors);

/// Reads a state dict of pyGAT, or of a stack of PyG's GATConv, taking the architecture from its shapes. It records
/// neither slope nor activations: the slope is the default, and ELU follows each layer but PyG's last.
Model import_state_dict(Tensors tensors);

}  // namespace flashgat
