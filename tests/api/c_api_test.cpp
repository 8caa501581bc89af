// examples/pipeline.c covers a model's usual path from C itself.
#include "flashgat/c_api.h"

#include "tests/support/backends.h"
#include "tests/support/files.h"
#include "tests/support/models.h"

namespace flashgat::test {
namespace {

using testing::HasSubstr;

FLASHGAT_BACKEND_SUITE(CApiTest);

using CContext = std::unique_ptr<flashgat_context, decltype(&flashgat_context_destroy)>;

CContext c_context(Device device) {
  const flashgat_context_options options{.device = device == Device::kCuda ? FLASHGAT_CUDA : FLASHGAT_CPU};
  flashgat_context* context = nullptr;
  EXPECT_EQ(flashgat_context_create(&options, &context), FLASHGAT_OK) << flashgat_last_error();
  return {context, flashgat_context_destroy};
}

flashgat_rows c_rows(const DeviceRows& rows) {
  return {Rows(rows).data, Rows(rows).stride, static_cast<int>(Rows(rows).precision)};
}

flashgat_edges c_edges(const Edges& edges) {
  const int type = edges.sources.wide ? FLASHGAT_INT64 : FLASHGAT_INT32;
  return {.sources = {edges.sources.data, type},
          .targets = {edges.targets.data, type},
          .num_edges = edges.num_edges,
          .num_nodes = edges.num_nodes};
}

TEST_P(CApiTest, RunsTheOperatorForwardAndBackward) {
  const CContext c = c_context(device());
  const DeviceEdges list(context(), edges_of({{0, 2}, {1, 2}, {0, 1}}), 3, 3, DeviceEdges::Format::kWide);
  const flashgat_edges edges = c_edges(list.edges);
  flashgat_graph graph{.backward = 1};
  flashgat_memory_needs needs{};
  ASSERT_EQ(flashgat_plan_needs(c.get(), &edges, &graph, &needs), FLASHGAT_OK);
  const Memory plan = poisoned_memory(context(), graph.bytes = needs.kept);
  graph.memory = plan.data;
  ASSERT_EQ(flashgat_plan(c.get(), &edges, &graph), FLASHGAT_OK);

  const DeviceRows x(context(), Values{1, 2, 3}, 1, {Precision::kBfloat16, 2}), one(context(), Values{1}, 1, {});
  const DeviceRows output(context(), std::size_t{3}, 1, {}), gradient(context(), std::size_t{3}, 1, {});
  const DeviceRows given(context(), Values{0, 0, 1}, 1, {});
  flashgat_attention_call call{.heads = 1,
                               .channels = 1,
                               .inputs = {.values = c_rows(x), .source_vector = c_rows(one)},
                               .output = c_rows(output),
                               .slope = 0.2F,
                               .training = 1};
  const flashgat_attention_gradients gradients{.output = c_rows(given), .inputs = {.values = c_rows(gradient)}};
  ASSERT_EQ(flashgat_attend_needs(c.get(), &graph, &call, &gradients, &needs), FLASHGAT_OK);
  EXPECT_EQ(flashgat_attend(c.get(), &graph, &call), FLASHGAT_OUT_OF_MEMORY);
  const Memory saved = poisoned_memory(context(), call.saved_bytes = needs.kept);
  call.saved = saved.data;
  ASSERT_EQ(flashgat_attend(c.get(), &graph, &call), FLASHGAT_OK) << flashgat_last_error();
  ASSERT_EQ(flashgat_attend_backward(c.get(), &graph, &call, &gradients), FLASHGAT_OK) << flashgat_last_error();
  ASSERT_EQ(flashgat_context_check(c.get()), FLASHGAT_OK);
  EXPECT_TRUE(close(output.read(), Values{0, 1, 1.731059}));
  // weight * (1 + value - output)
  EXPECT_TRUE(close(gradient.read(), Values{0.2689414 * 0.2689414, 0.7310586 * 1.2689414, 0}));
}

TEST_P(CApiTest, ScoresAModelAndTurnsEveryFailureIntoAStatus) {
  const CContext c = c_context(device());
  const TemporaryFolder folder;
  HostModel host = varied_model();
  host.class_names = {"a", "b", "c"};
  const Model expected = make_model(context(), host, Precision::kFloat32);
  expected.save(folder / "model");
  flashgat_model* model = nullptr;
  EXPECT_EQ(flashgat_model_load(c.get(), (folder / "absent").c_str(), FLASHGAT_FLOAT32, &model), FLASHGAT_ERROR);
  EXPECT_THAT(flashgat_last_error(), HasSubstr("absent: No such file"));
  EXPECT_EQ(flashgat_model_load(c.get(), (folder / "model").c_str(), 3, &model), FLASHGAT_ERROR);
  ASSERT_EQ(flashgat_model_load(c.get(), (folder / "model").c_str(), FLASHGAT_FLOAT32, &model), FLASHGAT_OK);
  flashgat_model_info info{};
  ASSERT_EQ(flashgat_model_describe(model, &info), FLASHGAT_OK);
  EXPECT_EQ(std::tuple(info.num_features, info.num_edge_features, info.num_outputs, info.embedding_width,
                       info.attention_heads[2]),
            std::tuple(5, 2, 3, 16, 2));
  EXPECT_STREQ(info.class_names[2], "c");

  Random random = seeded(1);
  const Event event(context(), random, edges_of({{0, 1}, {2, 1}}), 3);
  const DeviceRows logits(context(), std::size_t{9}, 3, {.gap = 1}), weights(context(), std::size_t{10}, 2, {});
  const flashgat_rows attention[] = {{}, {}, c_rows(weights)};
  flashgat_prediction prediction{
      c_edges(event.edges.edges), c_rows(event.features), c_rows(logits), c_rows(event.edge_features), {}, attention};
  flashgat_memory_needs needs{};
  ASSERT_EQ(flashgat_predict_needs(c.get(), model, &prediction, &needs), FLASHGAT_OK);
  const Memory workspace = poisoned_memory(context(), needs.workspace);
  flashgat_context_set_workspace(c.get(), workspace.data, workspace.bytes - 1);
  EXPECT_EQ(flashgat_predict(c.get(), model, &prediction), FLASHGAT_OUT_OF_MEMORY);
  flashgat_context_set_workspace(c.get(), workspace.data, workspace.bytes);
  ASSERT_EQ(flashgat_predict(c.get(), model, &prediction), FLASHGAT_OK);
  ASSERT_EQ(flashgat_context_check(c.get()), FLASHGAT_OK);
  expected.predict(context(), event.prediction);
  EXPECT_TRUE(close(logits.read(), event.logits.read()));
  EXPECT_NEAR(weights.read()[4], 1, 1e-6);  // Node 0 has only its loop.

  prediction.edges.num_nodes = 2;
  const flashgat_status at_once = flashgat_predict(c.get(), model, &prediction);
  EXPECT_EQ(device() == Device::kCpu ? at_once : flashgat_context_check(c.get()), FLASHGAT_BAD_INDEX);
  EXPECT_THAT(flashgat_last_error(), HasSubstr("edge 1 (2 -> 1)"));
  EXPECT_EQ(flashgat_predict(nullptr, model, &prediction), FLASHGAT_ERROR);
  EXPECT_EQ(flashgat_predict(c.get(), model, nullptr), FLASHGAT_ERROR);
  EXPECT_THAT(flashgat_last_error(), HasSubstr("`prediction` is null"));
  flashgat_model_destroy(model);
}

TEST(CApi, UsesTheCallersAllocatorAndThreads) {
  struct Counts {
    int live = 0;
    int loops = 0;
  } counts;
  const flashgat_context_options options{
      .threads = 2,
      .user = &counts,
      .allocate =
          [](void* user, std::size_t bytes) {
            return ++static_cast<Counts*>(user)->live, std::aligned_alloc(64, round_up<std::size_t>(bytes, 64));
          },
      .release = [](void* user, void* block) { --static_cast<Counts*>(user)->live, std::free(block); },
      .parallel_for =
          [](void* user, int count, void (*body)(void*, int), void* work) {
            ++static_cast<Counts*>(user)->loops;
            while (count-- > 0) body(work, count);
          }};
  flashgat_context* context = nullptr;
  ASSERT_EQ(flashgat_context_create(&options, &context), FLASHGAT_OK);
  const std::vector<int> zeros(100'000);
  std::vector<char> memory(1 << 20);
  const flashgat_edges edges{
      .sources = {zeros.data()}, .targets = {zeros.data()}, .num_edges = 100'000, .num_nodes = 1};
  flashgat_graph graph{.memory = memory.data(), .bytes = memory.size()};
  EXPECT_EQ(flashgat_plan(context, &edges, &graph), FLASHGAT_OK);
  EXPECT_GT(std::min(counts.live, counts.loops), 0);
  flashgat_context_destroy(context);
  EXPECT_EQ(counts.live, 0);
}

}  // namespace
}  // namespace flashgat::test
