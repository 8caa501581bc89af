#pragma once

#include <filesystem>

#include "host/data/dataset.h"

namespace flashgat {

/// Reads any of the dialects that docs/data.md lists. Throws Error, naming the array and the cause.
Dataset read_npz(const std::filesystem::path& path, const ReadOptions& options);

}  // namespace flashgat
