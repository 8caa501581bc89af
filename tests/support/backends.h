// One suite faces every back end: the CPU on each instruction set that this machine has, and CUDA.
#pragma once

#include <gtest/gtest.h>

#include <memory>
#include <string>
#include <vector>

#include "host/api/session.h"
#include "kernels/devices.h"

namespace flashgat::test {

/// "cuda", and "cpu_" followed by each instruction set.
std::vector<std::string> backend_names();

/// Skips where the back end is unusable.
class BackendTest : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;
  void TearDown() override;

  Context& context() { return *context_; }
  Backend& backend() { return context_->impl().backend(); }
  Device device() { return context_->device(); }
  Blas& blas();
  /// The most entries that the back end puts in a task of a small graph.
  int chunk();

 private:
  std::unique_ptr<Context> context_;
  std::unique_ptr<Blas> blas_;
};

#define FLASHGAT_BACKEND_SUITE(Suite)                                                     \
  using Suite = ::flashgat::test::BackendTest; /* NOLINT(bugprone-macro-parentheses) */   \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(::flashgat::test::backend_names()), \
                           [](const auto& named) { return named.param; })

}  // namespace flashgat::test
