#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "flashgat/train.h"
#include "host/model/network.h"
#include "kernels/common/training_state.h"

namespace flashgat {

inline constexpr std::array<std::string_view, 3> kRecipeNames{"paper", "pygat", "pyg"};

/// How to build and train a model. docs/recipes.md compares the named ones.
struct Recipe {
  std::vector<HeadShape> hidden_layers{{8, 8}};
  int output_heads = 1;
  Activation output_activation = Activation::kNone;
  bool bias = true;
  bool score_bias = false;
  float slope = 0.2F;
  AttentionKind attention = AttentionKind::kGat;
  bool residual = false;
  bool share_weights = false;
  Initialisation initialisation = Initialisation::kGlorotPerLayer;

  DropoutPlan dropout{.rate = 0.6F};
  float learning_rate = 0.005F;
  float weight_decay = 5e-4F;
  EarlyStopping stopping;
  Precision precision = Precision::kFloat32;
  int max_epochs = 10000;
  /// Takes validation from the training pass, under its dropout and before its step, as pyGAT's --fastmode does.
  bool validate_while_training = false;

  /// With the options laid over it, but for the shapes of the layers.
  Recipe with(const TrainingOptions& options) const;
  Architecture architecture(int num_inputs, int num_classes) const;
};

/// `paper` has variants for the data sets called citeseer and pubmed. Throws Error for an unknown recipe.
Recipe named_recipe(std::string_view name, std::string_view data_name);

}  // namespace flashgat
