#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace flashgat {

struct Tensor {
  std::vector<std::int64_t> shape;
  std::vector<float> values;
};

using Tensors = std::map<std::string, Tensor, std::less<>>;

struct Safetensors {
  std::map<std::string, std::string> metadata;
  Tensors tensors;
};

/// Judged by the first bytes alone.
bool is_safetensors(std::string_view bytes);

/// Reads F32 and F64 tensors. Throws Error for any other, and for a damaged file.
Safetensors parse_safetensors(std::string_view bytes);

/// Equal contents give equal bytes.
std::string serialize_safetensors(const Safetensors& contents);

}  // namespace flashgat
