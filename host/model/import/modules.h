#pragma once

#include <string>
#include <vector>

#include "flashgat/tensors.h"
#include "host/model/model.h"

namespace flashgat {

/// A layer as its own tensors describe it.
struct Module {
  std::string name;
  std::string prefix;  ///< Of its tensors.
  LayerSpec spec;      ///< A norm's shape is one head.
  int inputs = 0;
  bool may_average = false;  ///< Whether its tensors fit averaged heads as well as concatenated ones.

  bool feeds(const Module& next) const {
    return next.inputs == spec.output_shape().unpadded_width() || (may_average && next.inputs == spec.shape.channels);
  }
};

/// Gives the tensors of every known key layout the names of today's PyG, and groups them into modules, in the natural
/// order of their names. Throws Error for a tensor that belongs to none.
std::vector<Module> find_modules(Tensors& tensors);

/// Makes a module that `may_average` do so. DGL adds its bias and residual before the mean, so those are averaged too.
void average_heads(Module& module, Tensors& tensors);

/// The order in which the modules run, from their names and widths. Throws Error unless exactly one is most likely.
std::vector<Module> in_running_order(const std::vector<Module>& modules);

/// pyGAT's heads, joined into the layers `attentions` and `out_att`.
Tensors from_pygat(Tensors tensors);

}  // namespace flashgat
