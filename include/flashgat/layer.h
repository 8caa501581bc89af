#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "flashgat/attention.h"
#include "flashgat/tensors.h"

namespace flashgat {

/// The options of PyG's GATConv and GATv2Conv, with their defaults.
struct LayerOptions {
  int inputs = 0;
  int channels = 0;
  int heads = 1;
  AttentionKind attention = AttentionKind::kGat;
  int target_inputs = 0;  ///< Not 0 where PyG's `in_channels` is a pair.
  bool concat = true;
  float slope = 0.2F;
  int edge_width = 0;
  Fill fill = Fill::kMean;
  float fill_value = 0;
  bool bias = true;
  bool residual = false;
  bool share_weights = false;                 ///< For GATv2.
  bool score_bias = false;                    ///< For GAT: a bias for each head on each end's score.
  Precision precision = Precision::kFloat32;  ///< Of the rows that are gathered.
};

/// A layer's inputs, or their gradients.
template <class T>
struct LayerOperands {
  T features = {};         ///< [sources, inputs]
  T target_features = {};  ///< [targets, target inputs]; by default the first rows of `features`.
  T edge_features = {};    ///< [edges, edge width]
};

/// One forward pass. The fields mean what they do in AttentionCall.
struct LayerCall {
  LayerOperands<ConstRows> inputs = {};
  Rows output = {};
  Rows weights = {};
  bool featureless_targets = false;  ///< PyG's (x, None), for GAT: targets add nothing to scores or residual.
  AttentionDropout dropout = {};
  bool training = false;
  Memory saved = {};
};

struct LayerCallGradients {
  ConstRows output = {};
  ConstRows weights = {};           ///< Optional.
  float* parameters = nullptr;      ///< Overwritten. Laid out as Layer::parameters, and aligned to 64 bytes.
  LayerOperands<Rows> inputs = {};  ///< Those that are present are overwritten.
};

/// An attention layer with its parameters on a device. Copies share them, and so may threads.
class Layer {
 public:
  /// Initialised as PyG would, from `seed`.
  Layer(Context& context, const LayerOptions& options, std::uint64_t seed = 0);

  /// Takes the tensors whose names start with `prefix`, which must be exactly PyG's for these options.
  void load(Context& context, const Tensors& tensors, const std::string& prefix = "");
  /// The parameters under PyG's names; or, given an array laid out like them, its values.
  Tensors state(Context& context, const float* array = nullptr) const;
  /// One array on the device, for an optimiser. Its padding has a gradient of zero and must stay zero.
  std::span<float> parameters() const;

  void forward(Context& context, const Graph& graph, const LayerCall& call) const;
  /// Takes a training call that has run, with its inputs and the parameters unchanged. It uses `saved` up.
  void backward(Context& context, const Graph& graph, const LayerCall& call, const LayerCallGradients& gradients) const;

  MemoryNeeds forward_needs(Context& context, const Graph& graph, const LayerCall& call) const;
  MemoryNeeds backward_needs(Context& context, const Graph& graph, const LayerCall& call,
                             const LayerCallGradients& gradients) const;

  struct Impl;

 private:
  std::shared_ptr<Impl> impl_;
};

}  // namespace flashgat
