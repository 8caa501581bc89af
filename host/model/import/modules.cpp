#include "host/model/import/modules.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "flashgat/error.h"
#include "host/model/state_dict.h"
#include "host/support/text.h"

namespace flashgat {
namespace {

using Renaming = std::pair<std::string_view, std::string_view>;

/// From PyG 1.5, PyG 1.6 to 1.7, and DGL.
constexpr Renaming kGatNames[] = {{"att_j", "att_src"},
                                  {"att_i", "att_dst"},
                                  {"att_l", "att_src"},
                                  {"att_r", "att_dst"},
                                  {"lin_l.weight", "lin_src.weight"},
                                  {"lin_r.weight", "lin_dst.weight"},
                                  {"attn_l", "att_src"},
                                  {"attn_r", "att_dst"},
                                  {"fc.weight", "lin.weight"},
                                  {"fc_src.weight", "lin_src.weight"},
                                  {"fc_dst.weight", "lin_dst.weight"},
                                  {"res_fc.weight", "res.weight"},
                                  {"res_fc.bias", "bias"}};
/// From DGL.
constexpr Renaming kGatV2Names[] = {{"attn", "att"},
                                    {"fc_src.weight", "lin_l.weight"},
                                    {"fc_src.bias", "lin_l.bias"},
                                    {"fc_dst.weight", "lin_r.weight"},
                                    {"fc_dst.bias", "lin_r.bias"},
                                    {"res_fc.weight", "res.weight"},
                                    {"res_fc.bias", "bias"}};

/// The tensors under one prefix.
class Group {
 public:
  Group(Tensors& tensors, std::string prefix) : tensors_(tensors), prefix_(std::move(prefix)) {}

  std::string key(std::string_view name) const { return prefix_ + std::string(name); }
  bool has(std::string_view name) const { return tensors_.contains(key(name)); }
  std::vector<int> shape(std::string_view name, std::size_t rank) const { return shape_of(tensors_, key(name), rank); }
  std::size_t rank(std::string_view name) const { return has(name) ? tensors_.at(key(name)).shape.size() : 0; }
  bool equal(std::string_view first, std::string_view second) const {
    return has(first) == has(second) &&
           (!has(first) || tensors_.at(key(first)).values == tensors_.at(key(second)).values);
  }

  void rename(std::string_view from, std::string_view to) {
    if (!has(from) || has(to)) return;
    auto node = tensors_.extract(key(from));
    node.key() = key(to);
    tensors_.insert(std::move(node));
  }
  void drop(std::string_view name) { tensors_.erase(key(name)); }
  void fill_in(std::string_view name, int size, float value) {
    tensors_.try_emplace(key(name), Tensor{{size}, std::vector<float>(size, value)});
  }

  Module module() const {
    std::string name = prefix_.substr(0, std::max<std::size_t>(prefix_.size(), 1) - 1);
    if (name.ends_with(".module")) name.resize(name.rfind('.'));  // PyG's BatchNorm wraps torch's.
    return {name, prefix_};
  }

 private:
  Tensors& tensors_;
  std::string prefix_;
};

std::string prefix_of(const std::string& key) { return key.substr(0, key.rfind('.') + 1); }

/// A shared projection is listed twice, or once under either name by a writer that drops repeats.
void describe_gat(Group& group, LayerSpec& spec) {
  for (const auto& [from, to] : kGatNames) group.rename(from, to);
  group.rename("lin_dst.weight", "lin_src.weight");
  if (group.equal("lin_src.weight", "lin_dst.weight")) group.drop("lin_dst.weight");
  spec.separate_targets = group.has("lin_dst.weight");
  if (!spec.separate_targets) group.rename("lin_src.weight", "lin.weight");
  spec.bias = group.has("bias");
  spec.score_bias = group.has("att_src_bias");
}

void describe_gatv2(Group& group, LayerSpec& spec) {
  for (const auto& [from, to] : kGatV2Names) group.rename(from, to);
  group.rename("lin_r.weight", "lin_l.weight");
  group.rename("lin_r.bias", "lin_l.bias");
  spec.kind = LayerKind::kGatV2;
  spec.separate_targets = group.has("lin_r.weight") &&
                          !(group.equal("lin_l.weight", "lin_r.weight") && group.equal("lin_l.bias", "lin_r.bias"));
  spec.bias = group.has("lin_l.bias");
}

Module attention_module(Group group, std::string_view vector_name) {
  Module module = group.module();
  LayerSpec& spec = module.spec;
  (vector_name == "att" || vector_name == "attn" ? describe_gatv2 : describe_gat)(group, spec);
  const auto shape = [&](Parameter parameter, std::size_t rank) { return group.shape(spec.name_of(parameter), rank); };
  const std::vector<int> vector = shape(kSourceVector, 3);
  spec.shape = {vector[1], vector[2]};
  require_within_limits(spec.shape);
  module.inputs = shape(kWeight, 2)[1];
  if (spec.separate_targets && shape(kTargetWeight, 2)[1] != module.inputs) {
    throw Error(fmt::format(
        "layer {} is bipartite, with {} source features and {} target features, and a model has one kind of "
        "node; load it with flashgat::Layer",
        quote(module.name), module.inputs, shape(kTargetWeight, 2)[1]));
  }
  spec.residual = group.has("res.weight");
  spec.edge_inputs = group.has("lin_edge.weight") ? shape(kEdgeWeight, 2)[1] : 0;

  const bool from_dgl = vector_name.starts_with("attn");
  const int outputs = group.has("bias") ? shape(kBias, 1)[0] : spec.residual ? shape(kResidualWeight, 2)[0] : 0;
  module.may_average = spec.shape.heads > 1 && (from_dgl || outputs == 0);
  spec.average_heads = spec.shape.heads > 1 && !module.may_average && outputs == spec.shape.channels;
  if (from_dgl && spec.bias) group.fill_in("bias", spec.shape.unpadded_width(), 0);
  return module;
}

/// Nothing unless it is a linear layer or a norm.
std::optional<Module> plain_module(Group group) {
  Module module = group.module();
  LayerSpec& spec = module.spec;
  if (group.has("running_mean")) {
    spec.kind = LayerKind::kBatchNorm;
    module.inputs = spec.shape.channels = group.shape("running_mean", 1)[0];
    group.drop("num_batches_tracked");
    group.fill_in("weight", module.inputs, 1);
    group.fill_in("bias", module.inputs, 0);
  } else if (group.rank("weight") == 2) {
    spec.kind = LayerKind::kLinear;
    spec.shape.channels = group.shape("weight", 2)[0];
    module.inputs = group.shape("weight", 2)[1];
    spec.bias = group.has("bias");
  } else if (group.rank("weight") == 1 && group.has("bias")) {
    spec.kind = LayerKind::kLayerNorm;
    module.inputs = spec.shape.channels = group.shape("weight", 1)[0];
  } else {
    return std::nullopt;
  }
  return module;
}

/// Whether a linear layer is named as those inside PyG's other convolutions are, in a module with no attention.
bool is_inside_another_layer(const Module& linear, const std::vector<Module>& modules) {
  const std::string parent = prefix_of(linear.name);
  const std::string own_name = linear.name.substr(parent.size());
  const std::set<std::string_view> inner{"lin",      "lin_l",   "lin_r",     "lin_src",   "lin_dst",  "lin_rel",
                                         "lin_root", "lin_key", "lin_query", "lin_value", "lin_skip", "lin_edge"};
  return inner.contains(own_name) && std::ranges::none_of(modules, [&](const Module& module) {
           return module.spec.attends() && module.prefix.starts_with(parent);
         });
}

[[noreturn]] void refuse(const std::string& key) {
  throw Error(
      fmt::format("tensor {} is not part of a GAT or GATv2 layer, a linear layer, a BatchNorm or a LayerNorm, "
                  "which are all that a model can hold",
                  quote(key)));
}

}  // namespace

std::vector<Module> find_modules(Tensors& tensors) {
  const std::set<std::string_view> source_vectors{"att_src", "att_j", "att_l", "attn_l", "att", "attn"};
  std::map<std::string, std::string> attention_prefixes;
  for (const auto& [key, tensor] : tensors) {
    const std::string prefix = prefix_of(key);
    if (source_vectors.contains(key.substr(prefix.size()))) attention_prefixes[prefix] = key.substr(prefix.size());
  }
  if (attention_prefixes.empty())
    throw Error("it holds no attention layer of PyG (att_src or att), DGL (attn_l) or pyGAT (out_att.W)");

  std::vector<Module> modules;
  std::set<std::string> known;
  const auto add = [&](const Module& module) {
    require_within("the number of layers", std::ssize(modules) + 1, 1, Architecture::kMaxLayers);
    const Architecture alone{module.inputs, {module.spec}};
    for (const Parameter parameter : kParameters) {
      const bool is_twin =
          module.spec.kind == LayerKind::kGatV2 && (parameter == kTargetWeight || parameter == kTargetWeightBias);
      if (is_twin || alone.parameter_shape(0, parameter))
        known.insert(module.prefix + std::string(module.spec.name_of(parameter)));
    }
    modules.push_back(module);
  };
  for (const auto& [prefix, vector_name] : attention_prefixes) add(attention_module({tensors, prefix}, vector_name));

  std::set<std::string> other_prefixes;
  for (const auto& [key, tensor] : tensors) {
    const auto holds_key = [&, &key = key](const Module& module) { return key.starts_with(module.prefix); };
    if (std::ranges::none_of(modules, holds_key)) other_prefixes.insert(prefix_of(key));
  }
  for (const std::string& prefix : other_prefixes) {
    const std::optional<Module> module = plain_module({tensors, prefix});
    if (module && !is_inside_another_layer(*module, modules)) add(*module);
  }
  for (const auto& [key, tensor] : tensors) {
    if (!known.contains(key)) refuse(key);
  }
  std::ranges::sort(modules,
                    [](const Module& a, const Module& b) { return strverscmp(a.name.c_str(), b.name.c_str()) < 0; });
  return modules;
}

void average_heads(Module& module, Tensors& tensors) {
  module.spec.average_heads = true;
  module.may_average = false;
  const auto [heads, channels] = module.spec.shape;
  for (const Parameter parameter : {kBias, kResidualWeight}) {
    const auto found = tensors.find(module.prefix + std::string(module.spec.name_of(parameter)));
    if (found == tensors.end() || found->second.shape.empty() || found->second.shape[0] != heads * channels) continue;
    Tensor& tensor = found->second;
    std::vector<float> mean(tensor.values.size() / heads);
    for (std::size_t at = 0; at < tensor.values.size(); ++at)
      mean[at % mean.size()] += tensor.values[at] / static_cast<float>(heads);
    tensor.shape[0] = channels;
    tensor.values = std::move(mean);
  }
}

}  // namespace flashgat
