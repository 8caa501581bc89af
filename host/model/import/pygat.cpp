#include <fmt/format.h>

#include "flashgat/error.h"
#include "host/model/import/modules.h"
#include "host/model/state_dict.h"

namespace flashgat {
namespace {

/// Each head has its W as [inputs, channels], and the target's half of `a` first.
void join_heads(Tensors& tensors, const std::vector<std::string>& heads, const std::string& layer) {
  const std::vector<int> shape = shape_of(tensors, heads.front() + ".W", 2);
  const std::int64_t inputs = shape[0];
  const std::int64_t channels = shape[1];
  Tensor weight{{std::ssize(heads) * channels, inputs}};
  Tensor source{{1, std::ssize(heads), channels}};
  Tensor target = source;
  for (const std::string& head : heads) {
    if (shape_of(tensors, head + ".a", 2)[0] == 1)
      throw Error("it was trained with pyGAT's --sparse, which negates the scores and so is a different model");
    const std::vector<float> matrix = take(tensors, head + ".W", {inputs, channels});
    const std::vector<float> vectors = take(tensors, head + ".a", {2 * channels, 1});
    for (std::int64_t channel = 0; channel < channels; ++channel) {
      for (std::int64_t input = 0; input < inputs; ++input) weight.values.push_back(matrix[input * channels + channel]);
      target.values.push_back(vectors[channel]);
      source.values.push_back(vectors[channels + channel]);
    }
  }
  tensors[layer + ".lin.weight"] = std::move(weight);
  tensors[layer + ".att_src"] = std::move(source);
  tensors[layer + ".att_dst"] = std::move(target);
}

}  // namespace

Tensors from_pygat(Tensors tensors) {
  std::vector<std::string> heads{"attention_0"};
  while (tensors.contains(fmt::format("attention_{}.W", heads.size())))
    heads.push_back(fmt::format("attention_{}", heads.size()));
  join_heads(tensors, heads, "attentions");
  join_heads(tensors, {"out_att"}, "out_att");
  return tensors;
}

}  // namespace flashgat
