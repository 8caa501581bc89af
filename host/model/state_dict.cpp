#include "host/model/state_dict.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "flashgat/error.h"
#include "host/support/arrays.h"
#include "host/support/text.h"
#include "kernels/common/csr.h"

namespace flashgat {
namespace {

using Shape = std::vector<std::int64_t>;

std::vector<std::string> own_prefixes(const Architecture& architecture) {
  std::map<std::string_view, int> counts;
  std::vector<std::string> prefixes;
  for (const LayerSpec& layer : architecture.layers) {
    const std::string_view stem = layer.attends() ? "conv" : layer.is_norm() ? "norm" : "linear";
    prefixes.push_back(fmt::format("{}{}.", stem, ++counts[stem]));
  }
  return prefixes;
}

/// PyG lists GATv2's shared projection under the names of both ends.
std::optional<Parameter> shared_twin(const LayerSpec& layer, Parameter parameter) {
  if (layer.kind != LayerKind::kGatV2 || layer.separate_targets) return std::nullopt;
  if (parameter == kWeight) return kTargetWeight;
  return parameter == kWeightBias ? std::optional(kTargetWeightBias) : std::nullopt;
}

}  // namespace

std::vector<int> shape_of(const Tensors& tensors, const std::string& name, std::size_t rank) {
  const auto found = tensors.find(name);
  if (found == tensors.end()) throw Error(fmt::format("tensor {} is missing", quote(name)));
  const Shape& shape = found->second.shape;
  if (shape.size() != rank || found->second.values.empty() || std::ranges::max(shape) > kMaxEntries) {
    throw Error(fmt::format("tensor {} has shape [{}]; it should have {} non-empty dimensions", quote(name),
                            fmt::join(shape, ", "), rank));
  }
  return {shape.begin(), shape.end()};
}

std::vector<float> take(Tensors& tensors, const std::string& name, const Shape& shape) {
  if (const std::vector<int> found = shape_of(tensors, name, shape.size()); !std::ranges::equal(found, shape)) {
    throw Error(fmt::format("tensor {} has shape [{}], where the rest of the model needs [{}]", quote(name),
                            fmt::join(found, ", "), fmt::join(shape, ", ")));
  }
  std::vector<float> values = std::move(tensors.extract(name).mapped().values);
  if (!fills(shape, 1, values.size()))
    throw Error(fmt::format("the shape of tensor {} does not match its values", quote(name)));
  if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) {
    throw Error(fmt::format("tensor {} holds NaN or infinity", quote(name)));
  }
  return values;
}

Tensors to_state_dict(const HostModel& model, const std::vector<std::string>& prefixes) {
  Tensors tensors;
  for (int layer = 0; layer < model.architecture.depth(); ++layer) {
    const LayerSpec& spec = model.architecture.layers[layer];
    for (const Parameter parameter : kParameters) {
      const Tensor tensor{model.architecture.tensor_shape(layer, parameter), model.layers[layer][parameter]};
      if (tensor.shape.empty()) continue;
      for (const Parameter named : {parameter, shared_twin(spec, parameter).value_or(parameter)})
        tensors[prefixes[layer] + std::string(spec.name_of(named))] = tensor;
    }
  }
  return tensors;
}

HostModel from_state_dict(const Architecture& architecture, const std::vector<std::string>& prefixes, Tensors tensors) {
  architecture.validate();
  HostModel model{.architecture = architecture};
  for (int layer = 0; layer < architecture.depth(); ++layer) {
    const LayerSpec& spec = architecture.layers[layer];
    const auto key = [&](Parameter parameter) { return prefixes.at(layer) + std::string(spec.name_of(parameter)); };
    auto& values = model.layers.emplace_back();
    for (const Parameter parameter : kParameters) {
      const Shape shape = architecture.tensor_shape(layer, parameter);
      if (shape.empty()) continue;
      values[parameter] = take(tensors, key(parameter), shape);
      const std::optional<Parameter> twin = shared_twin(spec, parameter);
      if (twin && tensors.contains(key(*twin)) && take(tensors, key(*twin), shape) != values[parameter])
        throw Error(fmt::format("tensor {} differs from {}, but the layer shares its weights", quote(key(*twin)),
                                quote(key(parameter))));
    }
    if (std::ranges::any_of(values[kVariance], [](float variance) { return variance < 0; }))
      throw Error(fmt::format("tensor {} holds a negative variance", quote(key(kVariance))));
  }
  if (!tensors.empty()) throw Error(fmt::format("tensor {} is not part of any layer", quote(tensors.begin()->first)));
  return model;
}

Tensors to_state_dict(const HostModel& model) { return to_state_dict(model, own_prefixes(model.architecture)); }

HostModel from_state_dict(const Architecture& architecture, Tensors tensors) {
  return from_state_dict(architecture, own_prefixes(architecture), std::move(tensors));
}

}  // namespace flashgat
