#pragma once

#include <cmath>
#include <span>
#include <vector>

namespace flashgat {

/// Takes column i to x * scale[i] + shift[i]. An empty one changes nothing.
struct Scaling {
  std::vector<float> scale;
  std::vector<float> shift;

  bool empty() const { return scale.empty(); }
  void add(double factor, double offset) {
    scale.push_back(static_cast<float>(factor));
    shift.push_back(static_cast<float>(offset));
  }
  /// Columns past the scaled ones are padding, and stay as they are.
  void apply(std::span<float> row) const {
    for (std::size_t i = 0; i < scale.size(); ++i) row[i] = row[i] * scale[i] + shift[i];
  }
};

/// The moments of a stream of numbers, taken about the first of them so that a large mean costs no digits.
class Moments {
 public:
  void add(double value) {
    if (count_++ == 0) origin_ = value;
    const double offset = value - origin_;
    sum_ += offset;
    squares_ += offset * offset;
    cubes_ += offset * offset * offset;
  }

  double mean() const { return origin_ + offset(); }
  /// 1 where the numbers do not vary, so that it can be divided by.
  double deviation() const { return variance() > 1e-60 ? std::sqrt(variance()) : 1; }
  double skewness() const {
    return count_ == 0
               ? 0
               : (cubes_ / count_ - 3 * offset() * variance() - std::pow(offset(), 3)) / std::pow(deviation(), 3);
  }

 private:
  double offset() const { return count_ == 0 ? 0 : sum_ / count_; }
  double variance() const { return count_ == 0 ? 0 : squares_ / count_ - offset() * offset(); }

  double count_ = 0, origin_ = 0, sum_ = 0, squares_ = 0, cubes_ = 0;
};

}  // namespace flashgat
