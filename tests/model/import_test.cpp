// Which stack a state dict is taken for. tests/cli/test_import.py checks the numbers against PyG and DGL.
#include "host/model/import/import.h"

#include <fmt/ranges.h>

#include "tests/support/files.h"

namespace flashgat::test {
namespace {

using testing::HasSubstr;

Tensor ones(std::vector<std::int64_t> shape) {
  std::size_t size = 1;
  for (const std::int64_t extent : shape) size *= extent;
  return {std::move(shape), std::vector<float>(size, 1)};
}

Tensors conv(const std::string& name, int inputs, int heads, int channels) {
  return {{name + ".lin.weight", ones({heads * channels, inputs})},
          {name + ".att_src", ones({1, heads, channels})},
          {name + ".att_dst", ones({1, heads, channels})},
          {name + ".bias", ones({heads * channels})}};
}
Tensors linear(const std::string& name, int inputs, int outputs) {
  return {{name + ".weight", ones({outputs, inputs})}, {name + ".bias", ones({outputs})}};
}
Tensors norm(const std::string& name, int width) {
  return {{name + ".weight", ones({width})}, {name + ".bias", ones({width})}};
}

/// The modules in order with their activations, or the refusal.
std::string stack_of(std::vector<Tensors> modules, const ImportOptions& options = {}) {
  Tensors tensors;
  for (Tensors& module : modules) tensors.merge(module);
  std::vector<std::string> words;
  const std::string error = error_of([&] {
    const Imported imported = import_state_dict(tensors, options);
    for (const LayerSpec& layer : imported.model.architecture.layers) {
      const std::string_view activation = kActivationNames[static_cast<int>(layer.activation)];
      words.push_back(imported.names[words.size()] + (activation == "none" ? "" : fmt::format(" {}", activation)));
    }
  });
  return words.empty() ? error : fmt::to_string(fmt::join(words, " "));
}

TEST(Import, OrdersModulesByTheirWidthsAndNames) {
  EXPECT_EQ(stack_of({linear("proj", 5, 8), conv("gat", 8, 2, 4), linear("lin", 8, 3)}), "proj elu gat elu lin");
  EXPECT_EQ(stack_of({linear("encoder", 8, 8), conv("conv", 8, 2, 4), linear("head", 8, 8)}),
            "encoder elu conv elu head");
  EXPECT_EQ(stack_of({conv("conv_out", 8, 2, 4), conv("conv_in", 8, 2, 4), conv("conv_hidden", 8, 2, 4)}),
            "conv_in elu conv_hidden elu conv_out");
  EXPECT_EQ(stack_of({conv("z", 5, 2, 4), conv("a", 8, 1, 3)}), "z elu a");
  EXPECT_EQ(stack_of({conv("module_0", 8, 2, 4), linear("module_2", 8, 8), conv("module_10", 8, 2, 4)}),
            "module_0 elu module_2 elu module_10");
  EXPECT_EQ(stack_of({conv("conv", 5, 2, 4), linear("mlp.0", 8, 8), norm("mlp.1", 8), linear("mlp.3", 8, 2)}),
            "conv elu mlp.0 mlp.1 elu mlp.3");
}

TEST(Import, PutsEachNormAfterItsLayer) {
  const std::vector<Tensors> modules{linear("lin_in", 5, 8), conv("conv1", 8, 2, 4), conv("conv2", 8, 2, 4),
                                     conv("conv3", 8, 2, 4), norm("ln1", 8),         norm("ln2", 8),
                                     linear("lin_out", 8, 3)};
  EXPECT_EQ(stack_of(modules), "lin_in elu conv1 ln1 elu conv2 ln2 elu conv3 elu lin_out");
  EXPECT_EQ(stack_of(modules, {.activation = Activation::kRelu, .activation_first = true}),
            "lin_in relu conv1 relu ln1 conv2 relu ln2 conv3 relu lin_out");
  EXPECT_EQ(stack_of({norm("input_norm", 8), conv("conv", 8, 2, 4), norm("norm", 8), linear("fc", 8, 2)}),
            "input_norm conv norm elu fc");
}

TEST(Import, OrdersADeepStackQuickly) {
  std::vector<Tensors> modules;
  for (int layer = 0; layer < 400; ++layer) {
    modules.push_back(conv(fmt::format("convs.{}", layer), 2, 1, 2));
    if (layer < 200) modules.push_back(norm(fmt::format("norms.{}", layer), 2));
  }
  EXPECT_THAT(stack_of(modules), HasSubstr("convs.199 norms.199 elu convs.200 elu convs.201"));
}

TEST(Import, AsksForTheOrderWhereItCannotTell) {
  const std::vector<Tensors> modules{linear("lin", 8, 8), conv("conv", 8, 2, 4)};
  EXPECT_THAT(stack_of(modules), HasSubstr("--order conv,lin or --order lin,conv"));
  EXPECT_EQ(stack_of(modules, {.order = {"lin", "conv"}}), "lin elu conv");
  EXPECT_EQ(stack_of(modules, {.order = {"conv", "layernorm", "lin", "relu"}}), "conv layernorm lin relu");
  EXPECT_THAT(stack_of(modules, {.order = {"conv"}}), HasSubstr("leaves out the module 'lin'"));
  EXPECT_THAT(stack_of(modules, {.order = {"conv", "gelu", "lin"}}), HasSubstr("'gelu'"));
}

TEST(Import, RefusesAnythingElseByName) {
  const auto beside = [](const Tensors& other) {
    return stack_of({conv("conv1", 5, 2, 4), other, conv("conv3", 8, 1, 3)});
  };
  EXPECT_THAT(beside({{"act.weight", ones({8})}}), HasSubstr("'act.weight' is not part"));
  EXPECT_THAT(beside({{"norm.weight", ones({8})}, {"norm.bias", ones({8})}, {"norm.mean_scale", ones({8})}}),
              HasSubstr("'norm.mean_scale'"));
  EXPECT_THAT(beside({{"conv2.lin.weight", ones({8, 8})}, {"conv2.bias", ones({8})}}), HasSubstr("'conv2.bias'"));
  EXPECT_THAT(beside({{"conv2.lin_l.weight", ones({8, 8})}, {"conv2.lin_r.weight", ones({8, 8})}}),
              HasSubstr("'conv2.lin_l.weight'"));
  EXPECT_THAT(beside(linear("skip1", 5, 8)), HasSubstr("'skip1' (5 -> 8)"));
}

}  // namespace
}  // namespace flashgat::test
