// docs/model-format.md describes the file.
#pragma once

#include <filesystem>

#include "host/model/import/import.h"

namespace flashgat {

inline constexpr int kModelFormatVersion = 1;

/// From the two JSON texts of a file's metadata, and tensors under the file's keys or else under a prefix for each
/// layer.
HostModel assemble_model(std::string_view architecture, std::string_view class_names, Tensors tensors,
                         const std::vector<std::string>& prefixes = {});

/// Equal models give equal bytes.
std::string serialize_model(const HostModel& model);
/// Replaces the file atomically.
void save_model(const HostModel& model, const std::filesystem::path& path);

/// Reads one of our files. Both loaders throw Error, naming the file and the cause.
HostModel load_model(const std::filesystem::path& path);
/// Also imports a state dict. One of our files has no names and no assumptions.
Imported load_or_import(const std::filesystem::path& path, const ImportOptions& options = {});

}  // namespace flashgat
