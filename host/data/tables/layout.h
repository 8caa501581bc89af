#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace flashgat {

/// Where a table lies in a text, which may begin with titles or comments.
struct TextLayout {
  char separator = ',';
  std::vector<std::string> first_row;  ///< Empty for a text without rows.
  int first_line = 0;                  ///< Counted from 0.
  std::size_t first_byte = 0;
};

/// Judges by the first rows. The separator is the one that parts most of them into equally many cells, and the first
/// row is the first to fill most of those.
TextLayout find_layout(std::string_view text);

}  // namespace flashgat
