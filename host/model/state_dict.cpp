#include "host/model/state_dict.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <optional>

#include "host/support/text.h"
#include "kernels/common/error.h"

namespace flashgat {
namespace {

using Shape = std::vector<std::int64_t>;

std::string own_prefix(int layer) { return fmt::format("conv{}.", layer + 1); }

std::vector<std::string> own_prefixes(int depth) {
  std::vector<std::string> prefixes(depth);
  for (int layer = 0; layer < depth; ++layer) prefixes[layer] = own_prefix(layer);
  return prefixes;
}

std::string key(const std::string& prefix, Parameter parameter) {
  return prefix + std::string(kParameterNames[parameter]);
}

/// The shape of a tensor that must have `rank` dimensions, each of which fits an int.
const Shape& shape_of(const Tensors& tensors, const std::string& name, std::size_t rank) {
  const auto found = tensors.find(name);
  if (found == tensors.end()) throw Error(fmt::format("tensor {} is missing", quote(name)));
  const Shape& shape = found->second.shape;
  if (shape.size() != rank || found->second.values.empty() || std::ranges::max(shape) > kMaxEntries) {
    throw Error(fmt::format("tensor {} has shape [{}]; it should have {} non-empty dimensions", quote(name),
                            fmt::join(shape, ", "), rank));
  }
  return shape;
}

/// Removes a tensor and returns its values.
std::vector<float> take(Tensors& tensors, const std::string& name, const Shape& shape) {
  if (const Shape& found = shape_of(tensors, name, shape.size()); found != shape) {
    throw Error(fmt::format("tensor {} has shape [{}], where the rest of the model needs [{}]", quote(name),
                            fmt::join(found, ", "), fmt::join(shape, ", ")));
  }
  std::vector<float> values = std::move(tensors.extract(name).mapped().values);
  if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) {
    throw Error(fmt::format("tensor {} holds NaN or infinity", quote(name)));
  }
  return values;
}

void require_all_taken(const Tensors& tensors) {
  if (tensors.empty()) return;
  throw Error(fmt::format("tensor {} is not part of a plain stack of GAT layers", quote(tensors.begin()->first)));
}

Model take_layers(const Architecture& architecture, const std::vector<std::string>& prefixes, Tensors& tensors) {
  architecture.validate();
  Model model{.architecture = architecture};
  for (int layer = 0; layer < architecture.depth(); ++layer) {
    auto& values = model.layers.emplace_back();
    for (const Parameter parameter : kParameters) {
      const Shape shape = architecture.tensor_shape(layer, parameter);
      if (!shape.empty()) values[parameter] = take(tensors, key(prefixes[layer], parameter), shape);
    }
  }
  require_all_taken(tensors);
  return model;
}

/// Gives the keys of PyG 1.5 to 2.4 their present names.
Tensors with_current_keys(Tensors old_tensors) {
  constexpr std::array<std::pair<std::string_view, Parameter>, 4> kOldNames{
      {{"att_j", kSourceVector}, {"att_i", kTargetVector}, {"lin_src.weight", kWeight}, {"lin_dst.weight", kWeight}}};
  Tensors tensors;
  for (auto& [old_name, tensor] : old_tensors) {
    std::string name = old_name;
    for (const auto& [ending, parameter] : kOldNames) {
      if (old_name.ends_with(ending)) name = key(old_name.substr(0, old_name.size() - ending.size()), parameter);
    }
    if (tensors.contains(name) && tensors[name].values != tensor.values) {
      throw Error(fmt::format("{} differs from its layer's other projection; bipartite layers are not supported",
                              quote(old_name)));
    }
    tensors[name] = std::move(tensor);
  }
  return tensors;
}

/// The layers' key prefixes, with conv2 before conv10.
std::vector<std::string> pyg_prefixes(const Tensors& tensors) {
  constexpr std::string_view kEnding = kParameterNames[kSourceVector];
  std::vector<std::string> prefixes;
  for (const auto& [name, tensor] : tensors) {
    if (name.ends_with(kEnding)) prefixes.push_back(name.substr(0, name.size() - kEnding.size()));
  }
  std::ranges::sort(prefixes, [](const auto& a, const auto& b) { return strverscmp(a.c_str(), b.c_str()) < 0; });
  return prefixes;
}

Model import_pyg(Tensors tensors) {
  const std::vector<std::string> prefixes = pyg_prefixes(tensors);
  if (prefixes.empty()) {
    throw Error("it holds neither pyGAT's tensors (out_att.W) nor those of PyG's GATConv (att_src)");
  }
  const auto inputs_of = [&](std::size_t layer) { return shape_of(tensors, key(prefixes[layer], kWeight), 2)[1]; };
  Architecture architecture{.num_inputs = static_cast<int>(inputs_of(0))};
  for (std::size_t layer = 0; layer < prefixes.size(); ++layer) {
    const std::string& prefix = prefixes[layer];
    const bool last = layer + 1 == prefixes.size();
    const Shape& vector = shape_of(tensors, key(prefix, kSourceVector), 3);
    const bool bias = tensors.contains(key(prefix, kBias));
    const std::int64_t outputs = bias   ? shape_of(tensors, key(prefix, kBias), 1)[0]
                                 : last ? vector[2]
                                        : inputs_of(layer + 1);
    architecture.layers.push_back({.shape = {static_cast<int>(vector[1]), static_cast<int>(vector[2])},
                                   .average_heads = outputs == vector[2] && (last || vector[1] > 1),
                                   .activation = last ? Activation::kNone : Activation::kElu,
                                   .bias = bias,
                                   .score_bias = tensors.contains(key(prefix, kSourceBias))});
  }
  return take_layers(architecture, prefixes, tensors);
}

/// pyGAT keeps each head apart, with W as [inputs, channels] and the target's half of `a` first.
void take_pygat_layer(Tensors& tensors, const std::vector<std::string>& heads, Model& model) {
  const int inputs = model.architecture.input_shape(model.architecture.depth()).unpadded_width();
  const std::int64_t channels = shape_of(tensors, heads.front() + ".W", 2)[1];
  auto& layer = model.layers.emplace_back();
  for (const std::string& head : heads) {
    if (shape_of(tensors, head + ".a", 2)[0] == 1) {
      throw Error("it was trained with pyGAT's --sparse, which negates the scores and so is a different model");
    }
    const std::vector<float> weight = take(tensors, head + ".W", {inputs, channels});
    const std::vector<float> vectors = take(tensors, head + ".a", {2 * channels, 1});
    for (std::int64_t channel = 0; channel < channels; ++channel) {
      for (std::int64_t input = 0; input < inputs; ++input)
        layer[kWeight].push_back(weight[input * channels + channel]);
      layer[kTargetVector].push_back(vectors[channel]);
      layer[kSourceVector].push_back(vectors[channels + channel]);
    }
  }
  model.architecture.layers.push_back({.shape = {static_cast<int>(heads.size()), static_cast<int>(channels)},
                                       .average_heads = model.layers.size() == 2,
                                       .activation = Activation::kElu,
                                       .bias = false});
}

Model import_pygat(Tensors tensors) {
  Model model{.architecture = {.num_inputs = static_cast<int>(shape_of(tensors, "attention_0.W", 2)[0])}};
  std::vector<std::string> heads;
  while (tensors.contains(fmt::format("attention_{}.W", heads.size()))) {
    heads.push_back(fmt::format("attention_{}", heads.size()));
  }
  take_pygat_layer(tensors, heads, model);
  take_pygat_layer(tensors, {"out_att"}, model);
  require_all_taken(tensors);
  model.architecture.validate();
  return model;
}

}  // namespace

Tensors to_state_dict(const Model& model) {
  Tensors tensors;
  for (int layer = 0; layer < model.architecture.depth(); ++layer) {
    for (const Parameter parameter : kParameters) {
      const Shape shape = model.architecture.tensor_shape(layer, parameter);
      if (!shape.empty()) tensors[key(own_prefix(layer), parameter)] = {shape, model.layers[layer][parameter]};
    }
  }
  return tensors;
}

Model from_state_dict(const Architecture& architecture, Tensors tensors) {
  return take_layers(architecture, own_prefixes(architecture.depth()), tensors);
}

Model import_state_dict(Tensors tensors) {
  if (tensors.contains("out_att.W")) return import_pygat(std::move(tensors));
  return import_pyg(with_current_keys(std::move(tensors)));
}

}  // namespace flashgat
