#include "bench/baselines/baseline.h"
#include "tests/support/attention_run.h"
#include "tests/support/backends.h"

namespace flashgat::test {
namespace {

using UnfusedTest = BackendTest;
INSTANTIATE_TEST_SUITE_P(, UnfusedTest, testing::Values("cuda"), [](const auto& named) { return named.param; });

TEST_P(UnfusedTest, AgreesWithTheReferenceAndTheFusedKernels) {
  Random random = seeded(1);
  const HostEdges edges = random_edges(random, 140, 30, {300, 33});
  for (const HeadShape shape : {HeadShape{1, 7}, {8, 8}, {3, 250}}) {
    for (const float dropout : {0.0F, 0.6F}) {
      AttentionRun run(backend(), edges, AttentionRun::random(backend(), random, {}, 140, 30, shape).problem(), dropout,
                       {.merge_duplicates = true});
      const Values expected = reference::attend(run.problem());
      const Values output_gradients = random_values(random, expected.size());
      const AttentionGradients gradients = run.gradient_arguments(output_gradients);
      const auto unfused = bench::make_unfused(backend(), run.arguments(), gradients);
      unfused->forward();
      unfused->backward();

      const Values output = read_rows(backend(), run.arguments().output, 30, shape);
      EXPECT_TRUE(close(output, expected));
      EXPECT_TRUE(close(run.infer(), output));
      run.expect_reference_gradients(run.read(gradients), output_gradients);
    }
  }
}

}  // namespace
}  // namespace flashgat::test
