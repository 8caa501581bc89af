#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <string_view>

#include "host/data/catalogue.h"

namespace flashgat {

/// Told how many bytes of a set's missing files have arrived. The total is 0 where it is not known.
using DownloadObserver = std::function<void(std::string_view file, std::size_t done, std::size_t total)>;

/// Makes `folder` hold the set's files, downloading those that are absent or differ from the published ones. Only
/// files with their checksum, or whole archives where there is none, are stored, each atomically. On failure the Error
/// says which files to put where.
void fetch(const PublishedSet& set, const std::filesystem::path& folder, const DownloadObserver& observer);

}  // namespace flashgat
