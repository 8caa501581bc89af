// Needs 18 GiB of the back end's memory, so only the full checks run it.
#include "tests/support/arrays.h"
#include "tests/support/backends.h"
#include "tests/support/graphs.h"

namespace flashgat::test {
namespace {

FLASHGAT_BACKEND_SUITE(LargeTest);

TEST_P(LargeTest, ReachesRowsPastTwoToThe31Floats) {
  const HeadShape shape{8, 128};
  const std::size_t width = shape.width();
  constexpr int kSources = (1 << 21) + 2;
  const CsrBuffers incoming = plan_graph(backend(), edges_of({{kSources - 1, 0}, {0, 0}}), kSources, 1, {});
  const CsrBuffers outgoing = backend().transpose(incoming.view());
  std::vector<Buffer<float>> buffers;
  const auto table = [&](std::size_t count) { return buffers.emplace_back(backend().zeros<float>(count)).data(); };

  float* values = table(kSources * width);
  const std::vector<float> sixes(width, 6);
  backend().write(row_of(values, kSources - 1, shape.width()), std::span(sixes));
  const Attention attention{.incoming = incoming.view(),
                            .shape = shape,
                            .values = values,
                            .source_scores = table(std::size_t{kSources} * 8),
                            .target_scores = table(8),
                            .output = table(width),
                            .tape = {table(width), table(width), table(32)}};
  backend().attend(attention);
  EXPECT_EQ(backend().read(attention.output, width), std::vector<float>(width, 3));

  const AttentionGradients gradients{.outgoing = outgoing.view(),
                                     .output = attention.output,
                                     .heads = table(width),
                                     .values = table(kSources * width),
                                     .source_scores = table(std::size_t{kSources} * 8),
                                     .target_scores = table(8)};
  backend().attend_backward(attention, gradients);
  EXPECT_EQ(backend().read(row_of(gradients.values, kSources - 1, shape.width()), width),
            std::vector<float>(width, 1.5F));
  // slope * weight * gradient . (value - output)
  EXPECT_TRUE(
      close({backend().read(row_of(gradients.source_scores, kSources - 1, 8), 8)[7]}, Values{0.2 * 0.5 * 128 * 3 * 3}));
}

}  // namespace
}  // namespace flashgat::test
