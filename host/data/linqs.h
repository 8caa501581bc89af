#pragma once

#include <array>
#include <string>
#include <string_view>

#include "host/data/data_files.h"
#include "host/data/dataset.h"

namespace flashgat {

inline constexpr std::array<std::string_view, 2> kLinqsEndings{".content", ".cites"};

/// Reads `stem`.content, whose lines are "id features... class", and `stem`.cites, whose lines are "cited citing".
/// Nodes keep the order of their lines and classes are sorted by name. There is no split.
Dataset read_linqs(DataFiles& files, const std::string& stem);

}  // namespace flashgat
