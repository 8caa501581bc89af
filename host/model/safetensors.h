#pragma once

#include <map>
#include <string>
#include <string_view>

#include "flashgat/tensors.h"

namespace flashgat {

struct Safetensors {
  std::map<std::string, std::string> metadata;
  Tensors tensors;
};

/// Judged by the first bytes alone.
bool is_safetensors(std::string_view bytes);

/// Reads tensors of 16 to 64-bit floats and of 32 or 64-bit integers. Throws Error for any other, and for a damaged
/// file.
Safetensors parse_safetensors(std::string_view bytes);

/// Equal contents give equal bytes.
std::string serialize_safetensors(const Safetensors& contents);

}  // namespace flashgat
