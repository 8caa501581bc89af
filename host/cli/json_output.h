#pragma once

#include <fmt/format.h>

#include <cmath>
#include <cstdio>
#include <nlohmann/json.hpp>

namespace flashgat::cli {

using Json = nlohmann::ordered_json;

/// The double that prints as the float does: 0.844, not 0.843999981880188. NaN prints as null.
inline double shortest(float value) {
  return std::isfinite(value) ? Json::parse(fmt::format("{}", value)).get<double>() : value;
}

inline void print_json(const Json& object) {
  std::puts(object.dump(-1, ' ', false, Json::error_handler_t::replace).c_str());
}

}  // namespace flashgat::cli
