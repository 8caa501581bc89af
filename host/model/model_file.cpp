#include "host/model/model_file.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "host/model/state_dict.h"
#include "host/support/files.h"
#include "host/support/text.h"
#include "kernels/common/error.h"

namespace flashgat {
namespace {

using nlohmann::json;

constexpr const char* kVersionKey = "flashgat.format_version";
constexpr const char* kArchitectureKey = "flashgat.architecture";
constexpr const char* kClassesKey = "flashgat.classes";

json describe(const Architecture& architecture) {
  json layers = json::array();
  for (const LayerSpec& layer : architecture.layers) {
    layers.push_back({{"heads", layer.shape.heads},
                      {"channels", layer.shape.channels},
                      {"concat", !layer.average_heads},
                      {"activation", layer.activation == Activation::kElu ? "elu" : "none"},
                      {"bias", layer.bias},
                      {"score_bias", layer.score_bias}});
  }
  // Through its shortest decimal form, so that a slope of 0.2 reads as 0.2.
  const json slope = json::parse(fmt::format("{}", architecture.slope));
  return {{"inputs", architecture.num_inputs}, {"negative_slope", slope}, {"layers", layers}};
}

Architecture parse_architecture(const json& description) {
  Architecture architecture{.num_inputs = description.at("inputs"), .slope = description.at("negative_slope")};
  for (const json& layer : description.at("layers")) {
    const std::string activation = layer.at("activation");
    if (activation != "elu" && activation != "none") throw Error("unknown activation " + quote(activation));
    architecture.layers.push_back({.shape = {layer.at("heads"), layer.at("channels")},
                                   .average_heads = !layer.at("concat").get<bool>(),
                                   .activation = activation == "elu" ? Activation::kElu : Activation::kNone,
                                   .bias = layer.at("bias"),
                                   .score_bias = layer.at("score_bias")});
  }
  return architecture;
}

Model parse_own_model(Safetensors contents) {
  if (const std::string& version = contents.metadata[kVersionKey]; version != std::to_string(kModelFormatVersion)) {
    throw Error(fmt::format("it has format version {}, and this flashgat reads up to {}; use a newer one",
                            quote(version), kModelFormatVersion));
  }
  try {
    Model model = from_state_dict(parse_architecture(json::parse(contents.metadata[kArchitectureKey])),
                                  std::move(contents.tensors));
    json::parse(contents.metadata[kClassesKey]).get_to(model.class_names);
    if (!model.class_names.empty() && std::ssize(model.class_names) != model.architecture.num_classes()) {
      throw Error("its class names do not match its outputs in number");
    }
    return model;
  } catch (const json::exception&) {
    throw Error("its metadata is damaged");
  }
}

[[noreturn]] void refuse_torch_file(const std::filesystem::path& path) {
  throw Error(
      fmt::format("{} is a PyTorch pickle, which flashgat does not open. Convert it, and give the result instead:\n"
                  "  python -c 'import sys, torch, safetensors.torch as s; s.save_file({{k: "
                  "v.float().contiguous().clone() for k, v "
                  "in torch.load(sys.argv[1], \"cpu\", weights_only=True).items()}}, sys.argv[2])' {} {}",
                  path.string(), shell_word(path.string()), shell_word(path.string() + ".safetensors")));
}

}  // namespace

void save_model(const Model& model, const std::filesystem::path& path) {
  write_file(path, serialize_safetensors({.metadata = {{kVersionKey, std::to_string(kModelFormatVersion)},
                                                       {kArchitectureKey, describe(model.architecture).dump()},
                                                       {kClassesKey, json(model.class_names).dump()}},
                                          .tensors = to_state_dict(model)}));
}

Model load_model(const std::filesystem::path& path) {
  const std::string bytes = read_file(path);
  try {
    Safetensors contents = parse_safetensors(bytes);
    if (contents.metadata.contains(kVersionKey)) return parse_own_model(std::move(contents));
    return import_state_dict(std::move(contents.tensors));
  } catch (const Error& error) {
    const std::filesystem::path extension = path.extension();
    if (!is_safetensors(bytes) && (extension == ".pkl" || extension == ".pt" || extension == ".pth"))
      refuse_torch_file(path);
    throw Error(fmt::format("cannot use {}: {}", path.string(), error.what()));
  }
}

}  // namespace flashgat
