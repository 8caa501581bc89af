#pragma once

#include <cstdint>
#include <vector>

#include "host/model/model.h"

namespace flashgat {

/// Where a model's tensors lie in one flat array, as the kernels want them: padded, aligned to 64 bytes, and with
/// weights as [inputs, outputs]. Gradients and Adam's moments use the same layout. Padding starts at zero and stays
/// there, because its gradient is zero.
class ParameterLayout {
 public:
  explicit ParameterLayout(Architecture architecture);

  const Architecture& architecture() const { return architecture_; }
  std::int64_t size() const { return size_; }

  /// A layer's tensors in `array`. Null for those it lacks, and for all if `array` is null.
  template <class Float>
  PerParameter<Float*> tensors(int layer, Float* array) const {
    PerParameter<Float*> pointers{};
    for (const Parameter parameter : kParameters) {
      if (array != nullptr && offsets_[layer][parameter] != kAbsent)
        pointers[parameter] = array + offsets_[layer][parameter];
    }
    return pointers;
  }

  std::vector<float> pack(const HostModel& model) const;
  HostModel unpack(const std::vector<float>& array) const;

 private:
  static constexpr std::int64_t kAbsent = -1;

  /// Calls `visit(layer, parameter, index in the tensor, index in the array)` for every real element.
  template <class Visit>
  void for_each_element(Visit visit) const;

  Architecture architecture_;
  std::vector<PerParameter<std::int64_t>> offsets_;
  std::int64_t size_ = 0;
};

}  // namespace flashgat
