#pragma once

#include <array>
#include <string>
#include <string_view>

#include "host/data/data_files.h"
#include "host/data/dataset.h"

namespace flashgat {

inline constexpr std::array<std::string_view, 8> kPlanetoidEndings{".x",    ".y",    ".tx",    ".ty",
                                                                   ".allx", ".ally", ".graph", ".test.index"};

/// Reads the files that start with `stem`, such as "ind.cora", with their standard split.
Dataset read_planetoid(DataFiles& files, const std::string& stem);

}  // namespace flashgat
