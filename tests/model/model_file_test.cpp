#include "host/model/model_file.h"

#include <cmath>

#include "host/model/safetensors.h"
#include "host/model/state_dict.h"
#include "host/support/files.h"
#include "tests/support/files.h"

namespace flashgat::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// As many inputs as heads x channels, so that a missed transpose would fit.
HostModel small_model() {
  const Architecture architecture{
      .num_inputs = 6,
      .layers = {{{2, 3}, false, Activation::kElu, true, false}, {{2, 2}, true, Activation::kNone, true, false}},
      .unit_rows = false};
  return initial_model(architecture, Initialisation::kGlorotPerLayer, 1);
}

class ModelFile : public testing::Test {
 protected:
  HostModel load(const Safetensors& contents) { return load_bytes(serialize_safetensors(contents)); }
  HostModel load_bytes(std::string_view bytes) {
    write_file(path_, bytes);
    return load_or_import(path_).model;
  }
  std::string bytes_of(const HostModel& model) {
    save_model(model, path_);
    return read_file(path_);
  }
  std::string refusal(const Tensors& tensors) {
    return error_of([&] { load({.tensors = tensors}); });
  }

 private:
  TemporaryFolder folder_;
  std::filesystem::path path_ = folder_ / "model.safetensors";
};

Tensors renamed(const Tensors& tensors, const std::vector<std::pair<std::string, std::string>>& replacements) {
  Tensors result;
  for (const auto& [old_name, tensor] : tensors) {
    std::string name = old_name;
    for (const auto& [from, to] : replacements) {
      if (const std::size_t at = name.find(from); at != std::string::npos) name.replace(at, from.size(), to);
    }
    result[name] = tensor;
  }
  return result;
}

TEST_F(ModelFile, KeepsEverythingUnderPyGsKeys) {
  HostModel model = small_model();
  model.architecture.layers[0].slope = 0.3F;
  model.class_names = {"caf\xC3\xA9", "\"quoted\""};
  const std::string bytes = bytes_of(model);
  const HostModel loaded = load_bytes(bytes);
  EXPECT_EQ(loaded.layers, model.layers);
  EXPECT_EQ(loaded.class_names, model.class_names);
  EXPECT_EQ(loaded.architecture.layers[0].slope, 0.3F);
  EXPECT_EQ(loaded.architecture.layers[1].slope, 0.2F);
  EXPECT_EQ(bytes_of(loaded), bytes);

  Safetensors contents = parse_safetensors(bytes);
  EXPECT_EQ(contents.metadata["flashgat.format_version"], "1");
  EXPECT_EQ(contents.tensors.size(), 8U);
  EXPECT_THAT(contents.tensors["conv2.lin.weight"].shape, ElementsAre(4, 6));
  EXPECT_THAT(contents.tensors["conv1.att_dst"].shape, ElementsAre(1, 2, 3));
  EXPECT_THAT(contents.tensors["conv2.bias"].shape, ElementsAre(2));
}

TEST_F(ModelFile, ReadsEachLayoutOfPyG) {
  const HostModel model = small_model();
  const Tensors current = to_state_dict(model);
  Tensors paired = renamed(current, {{"lin.", "lin_src."}});
  paired.merge(renamed(current, {{"lin.", "lin_dst."}}));
  for (const Tensors& tensors :
       {current, paired, renamed(current, {{"att_src", "att_j"}, {"att_dst", "att_i"}}),
        renamed(paired, {{"_src", "_l"}, {"_dst", "_r"}}), renamed(current, {{"lin.", "lin_dst."}}),
        renamed(current, {{"conv1", "convs.9"}, {"conv2", "convs.10"}})}) {
    EXPECT_EQ(bytes_of(load({.tensors = tensors})), bytes_of(model));
  }
  paired["conv1.lin_dst.weight"].values[0] += 1;
  EXPECT_TRUE(load({.tensors = paired}).architecture.layers[0].separate_targets);
  paired["conv1.lin_dst.weight"] = {{6, 1}, std::vector<float>(6)};
  EXPECT_THAT(refusal(paired), HasSubstr("'conv1' is bipartite"));
}

TEST_F(ModelFile, ReadsPyGatAndRefusesItsSparseVariant) {
  Tensors tensors{{"attention_0.W", {{2, 2}, {1, 2, 3, 4}}},
                  {"attention_0.a", {{4, 1}, {5, 6, 7, 8}}},
                  {"out_att.W", {{2, 1}, {9, 10}}},
                  {"out_att.a", {{2, 1}, {11, 12}}}};
  const HostModel model = load({.tensors = tensors});
  EXPECT_THAT(model.layers[0][kWeight], ElementsAre(1, 3, 2, 4));
  EXPECT_THAT(model.layers[0][kTargetVector], ElementsAre(5, 6));
  EXPECT_THAT(model.layers[0][kSourceVector], ElementsAre(7, 8));
  EXPECT_EQ(model.architecture.layers[1].activation, Activation::kElu);
  tensors["attention_0.a"].shape = {1, 4};
  EXPECT_THAT(refusal(tensors), HasSubstr("--sparse"));
}

TEST_F(ModelFile, NamesTheTensorThatDoesNotFit) {
  const auto with = [&](const std::string& name, const Tensor& tensor) {
    Tensors tensors = to_state_dict(small_model());
    tensors[name] = tensor;
    return refusal(tensors);
  };
  EXPECT_THAT(with("conv1.beta", {{1}, {0}}), HasSubstr("'conv1.beta' is not part"));
  EXPECT_THAT(with("conv2.lin.weight", {{4, 5}, std::vector<float>(20)}),
              HasSubstr("[4, 5], where the rest of the model needs [4, 6]"));
  EXPECT_THAT(with("conv2.bias", {{2}, {0, NAN}}), HasSubstr("'conv2.bias' holds NaN"));
  EXPECT_THAT(with("conv2.bias", {{3}, {0, 0, 0}}), HasSubstr("'conv2.bias' has shape [3]"));
  EXPECT_THAT(with("conv2.bias", {{1LL << 40, 1LL << 40}, {0}}), HasSubstr("does not match its bytes"));
  EXPECT_THAT(refusal({{"fc.weight", {{1}, {0}}}}), HasSubstr("no attention layer"));
}

TEST_F(ModelFile, RefusesANewerFormat) {
  Safetensors contents = parse_safetensors(bytes_of(small_model()));
  contents.metadata["flashgat.format_version"] = "2";
  EXPECT_THAT(error_of([&] { load(contents); }), HasSubstr("format version '2'"));
}

TEST_F(ModelFile, RefusesEveryTruncationAndSurvivesEveryChangedByte) {
  const std::string bytes = bytes_of(small_model());
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    EXPECT_THROW(parse_safetensors(std::string_view(bytes).substr(0, at)), Error) << at;
    std::string changed = bytes;
    changed[at] = '9';
    EXPECT_NO_THROW(error_of([&] { load_bytes(changed); })) << at;
  }
}

}  // namespace
}  // namespace flashgat::test
