#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace flashgat {

/// Row-major, in host memory.
struct Tensor {
  std::vector<std::int64_t> shape;
  std::vector<float> values;
};

using Tensors = std::map<std::string, Tensor, std::less<>>;

/// The tensors of a safetensors file.
Tensors read_tensors(const std::filesystem::path& path);

}  // namespace flashgat
