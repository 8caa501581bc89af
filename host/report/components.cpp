#include "host/report/components.h"

#include <cmath>
#include <numeric>

#include "host/support/random.h"

namespace flashgat {
namespace {

constexpr int kPowerIterations = 40;

float dot(std::span<const float> a, std::span<const float> b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0F);
}

void add_scaled(std::span<float> sum, float factor, std::span<const float> row) {
  for (std::size_t i = 0; i < sum.size(); ++i) sum[i] += factor * row[i];
}

}  // namespace

Matrix principal_components(Matrix rows) {
  const int count = rows.num_rows();
  std::vector<float> mean(rows.num_columns);
  for (int row = 0; row < count; ++row) add_scaled(mean, 1 / static_cast<float>(count), rows.row(row));
  for (int row = 0; row < count; ++row) add_scaled(rows.row(row), -1, mean);

  Matrix coordinates = Matrix::filled(count, 2);
  Random random(0, Random::Purpose::kReport);
  for (int component = 0; component < 2; ++component) {
    std::vector<float> direction(rows.num_columns);
    for (float& value : direction) value = random.symmetric(1);
    for (int iteration = 0; iteration < kPowerIterations; ++iteration) {
      std::vector<float> next(rows.num_columns);
      for (int row = 0; row < count; ++row) add_scaled(next, dot(rows.row(row), direction), rows.row(row));
      const float norm = std::sqrt(dot(next, next));
      std::ranges::transform(next, direction.begin(),
                             [&](float value) { return std::isnormal(norm) ? value / norm : 0; });
    }
    for (int row = 0; row < count; ++row) {
      const float along = coordinates.row(row)[component] = dot(rows.row(row), direction);
      add_scaled(rows.row(row), -along, direction);
    }
  }
  return coordinates;
}

}  // namespace flashgat
