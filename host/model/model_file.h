// docs/model-format.md describes the file.
#pragma once

#include <filesystem>

#include "host/model/model.h"

namespace flashgat {

inline constexpr int kModelFormatVersion = 1;

/// Replaces the file atomically. Equal models give equal bytes.
void save_model(const Model& model, const std::filesystem::path& path);

/// Reads one of our files, or a state dict of pyGAT or PyG. Throws Error, naming the file and the cause.
Model load_model(const std::filesystem::path& path);

}  // namespace flashgat
