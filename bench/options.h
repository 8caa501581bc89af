#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kernels/common/precision.h"
#include "kernels/common/shape.h"

namespace flashgat::bench {

struct Options {
  std::vector<std::string> graphs{"demo"};
  std::vector<HeadShape> shapes{{8, 8}};
  std::vector<std::string> work{"gather", "forward", "forward_backward"};
  std::vector<std::string> methods{"fused", "unfused", "dense", "dense-concat"};
  std::string device = "auto";
  int threads = 0;
  Precision precision = Precision::kFloat32;
  AttentionKind attention = AttentionKind::kGat;
  int edge_features = 0;
  int runs = 1;
  std::string export_folder;
};

/// Exits after printing help or a usage error.
Options parse_options(int count, const char* const* arguments);

}  // namespace flashgat::bench
