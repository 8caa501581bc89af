// Between the reference's plain arrays and the back ends' padded ones.
#pragma once

#include <gtest/gtest.h>

#include <vector>

#include "host/support/random.h"
#include "kernels/backend.h"
#include "kernels/reference/comparison.h"

namespace flashgat::test {

using reference::Sums;
using reference::Values;

inline constexpr double kTolerance = reference::tolerance(Precision::kFloat32);

/// Passes if the norm of the error is within `tolerance` of the reference's norm. NaN fails.
testing::AssertionResult close(const Values& actual, const Values& expected, double tolerance = kTolerance);
/// The same against the norm of the terms' magnitudes, which is never the smaller.
testing::AssertionResult close(const Values& actual, const Sums& expected, double tolerance = kTolerance);

inline Random seeded(std::uint64_t seed) { return {seed, Random::Purpose::kData}; }
/// Each is exactly a float.
Values random_values(Random& random, std::size_t count, float bound = 1);

/// Groups of `used` floats that start `stride` apart.
struct Padding {
  int used;
  int stride;

  static Padding rows(HeadShape shape) { return {shape.channels, shape.stride()}; }
  static Padding scores(HeadShape shape) { return {shape.heads, shape.score_stride()}; }
};

Buffer<float> upload_padded(Backend& backend, const Values& values, Padding padding);
Values unpadded(const std::vector<float>& padded, Padding padding);
/// Also checks that the padding is zero.
Values read_rows(Backend& backend, const float* rows, std::size_t num_rows, HeadShape shape);
/// For outputs, so that an element which is never written fails.
Buffer<float> poisoned(Backend& backend, std::size_t count);

/// The factor on element `element` of thing `id`.
double dropout_factor(const Dropout& dropout, const RandomClock& now, int id, int element);

}  // namespace flashgat::test
