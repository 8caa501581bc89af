#include "kernels/limits.h"

#include <fmt/format.h>

#include "flashgat/error.h"

namespace flashgat {

void require_within(std::string_view what, std::int64_t value, std::int64_t low, std::int64_t high) {
  if (value < low || value > high) throw Error(fmt::format("{} must be from {} to {}, not {}", what, low, high, value));
}

void require_within_limits(HeadShape shape) {
  require_within("a layer's heads", shape.heads, 1, kMaxHeads);
  require_within("a layer's heads x channels", std::int64_t{shape.heads} * shape.channels, 1, kMaxLayerWidth);
}

}  // namespace flashgat
