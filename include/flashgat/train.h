#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "flashgat/model.h"

namespace flashgat {

/// A node classification task in host memory. It is prepared as docs/data.md says.
struct TrainingData {
  std::span<const float> features = {};  ///< [nodes, num_features]
  int num_features = 0;
  Indices sources = {};
  Indices targets = {};
  std::int64_t num_edges = 0;
  std::span<const int> labels = {};  ///< For each node, an index into `class_names`, or -1.
  std::vector<std::string> class_names = {};
  /// Disjoint sets of labelled nodes.
  std::span<const int> train = {};
  std::span<const int> validation = {};
  std::span<const int> test = {};
};

struct Score {
  float loss = 0;
  float accuracy = 0;
};

struct Epoch {
  Score train;
  Score validation;
};

struct HiddenLayer {
  int heads = 8;
  int channels = 8;
};

/// What is unset comes from the recipe, as it does for `flashgat train`.
struct TrainingOptions {
  std::string recipe = "paper";
  std::optional<AttentionKind> attention = std::nullopt;
  std::optional<bool> residual = std::nullopt;
  bool share_weights = false;
  std::optional<std::vector<HiddenLayer>> hidden = std::nullopt;
  std::optional<int> output_heads = std::nullopt;
  std::optional<int> epochs = std::nullopt;
  std::optional<int> patience = std::nullopt;
  std::optional<float> dropout = std::nullopt;
  std::optional<float> learning_rate = std::nullopt;
  std::optional<float> weight_decay = std::nullopt;
  Precision precision = Precision::kFloat32;
  std::uint64_t seed = 0;
  std::function<void(const Epoch&)> on_epoch = nullptr;
};

struct TrainingResult {
  Model model;  ///< With the weights of the kept epoch.
  int epochs = 0;
  int kept_epoch = 0;
  Score validation;
  Score test;
};

/// Trains on the context's device, on a stream of its own, and waits for the result.
TrainingResult train(Context& context, const TrainingData& data, const TrainingOptions& options = {});

}  // namespace flashgat
