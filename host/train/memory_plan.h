// Whether a training fits its device, found before any of that memory is taken.
#pragma once

#include <cstddef>
#include <optional>

#include "host/train/recipe.h"

namespace flashgat {

/// The device memory that one run needs. With batches it is judged from the first few.
std::size_t training_bytes(Backend& backend, const PreparedGraph& graph, const Recipe& recipe, bool prune = true);

/// The recipe with fan-outs and a batch size under which it fits the memory that is free, if there are any.
std::optional<Recipe> sampled_to_fit(Backend& backend, const PreparedGraph& graph, Recipe recipe);

/// Throws OutOfMemory unless the training fits.
void require_room_to_train(Backend& backend, const PreparedGraph& graph, const Recipe& recipe, bool prune);

}  // namespace flashgat
