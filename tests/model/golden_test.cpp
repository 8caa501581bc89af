// Against results that the original implementations computed.
#include "host/data/load.h"
#include "host/model/model_file.h"
#include "host/support/arrays.h"
#include "host/support/files.h"
#include "host/train/problem.h"
#include "tests/support/arrays.h"
#include "tests/support/backends.h"

namespace flashgat::test {
namespace {

FLASHGAT_BACKEND_SUITE(GoldenTest);

TEST_P(GoldenTest, GivesTheLogitsOfTheOfficialCoraModel) {
  const char* folder = std::getenv("FLASHGAT_SHARED_DIR");
  if (folder == nullptr) GTEST_SKIP() << "FLASHGAT_SHARED_DIR is not set";
  const std::filesystem::path shared = folder;
  const Dataset cora = load_dataset(shared / "data/planetoid/ind.cora", {});
  const HostModel model = load_or_import(shared / "golden/official_cora.safetensors", {.unit_rows = true}).model;
  const Problem problem(backend(), cora.graph, model.architecture, {}, false);
  const Buffer<float> parameters = backend().upload(problem.layout().pack(model));
  const PassData& pass = *problem.test().pass;
  Network network({backend(), blas()}, problem.layout(), parameters.data(), pass, Arena(backend()));
  network.forward();

  const Values logits = read_rows(backend(), network.logits(), 2708, {1, 7});
  const std::string npy = read_file(shared / "golden/official_cora_logits.npy");
  const Values expected =
      decode<double, float>(std::string_view(npy).substr(npy.size() - logits.size() * sizeof(float)));
  EXPECT_TRUE(close(logits, expected));
  for (std::size_t i = 0; i < logits.size(); ++i) ASSERT_NEAR(logits[i], expected[i], 1e-5) << i;
}

}  // namespace
}  // namespace flashgat::test
