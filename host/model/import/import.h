// From another library's state dict to a model. docs/import.md has the rules.
#pragma once

#include <string>
#include <vector>

#include "flashgat/tensors.h"
#include "host/model/model.h"

namespace flashgat {

/// What a state dict does not record.
struct ImportOptions {
  Activation activation = Activation::kElu;
  bool activation_first = false;  ///< Whether it comes before a norm, not after.
  float slope = 0.2F;
  bool self_loops = true;
  Fill fill = Fill::kMean;
  float fill_value = 0;
  bool graph_layer_norm = false;
  float epsilon = 1e-5F;
  bool concat_last = false;  ///< For a last layer whose tensors do not tell.
  bool unit_rows = false;
  /// The modules' names as they run; empty to work it out. It may also hold "layernorm", for one without weights,
  /// and "elu" or "relu", which then are the only activations.
  std::vector<std::string> order;
};

struct Imported {
  HostModel model;
  std::vector<std::string> names;  ///< Of the module that each layer came from.
  std::vector<std::string> assumptions;
};

/// Throws Error, naming any tensor that is not part of a stack of known layers.
Imported import_state_dict(Tensors tensors, const ImportOptions& options = {});

}  // namespace flashgat
