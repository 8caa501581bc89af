#include "tests/support/backends.h"

#include <hwy/targets.h>

#include <cstdlib>

#include "flashgat/error.h"
#include "host/graph/graph.h"

namespace flashgat::test {
namespace {

std::string name_of(std::int64_t target) { return std::string("cpu_") + hwy::TargetName(target); }

}  // namespace

std::vector<std::string> backend_names() {
  std::vector<std::string> names{"cuda"};
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) names.push_back(name_of(target));
  return names;
}

void BackendTest::SetUp() {
  if (GetParam() != "cuda") {
    for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
      if (name_of(target) == GetParam()) hwy::SetSupportedTargetsForTest(target);
    }
    context_ = std::make_unique<Context>(ContextOptions{.threads = 3});
    return;
  }
  try {
    context_ = std::make_unique<Context>(context_on(make_cuda_backend()));
  } catch (const Error& error) {
    ASSERT_EQ(std::getenv("FLASHGAT_REQUIRE_CUDA"), nullptr) << error.what();
    GTEST_SKIP() << error.what();
  }
}

void BackendTest::TearDown() { hwy::SetSupportedTargetsForTest(0); }

Blas& BackendTest::blas() {
  if (blas_ == nullptr) blas_ = make_blas(backend());
  return *blas_;
}

int BackendTest::chunk() { return plan_graph(backend(), {}, 1, 1, {}).chunk; }

}  // namespace flashgat::test
