#pragma once

#include <string>
#include <string_view>

namespace flashgat {

/// The bytes as UTF-8. They are in the encoding that their byte order mark names, or else in `encoding`. Throws Error,
/// naming the line, where they are not.
std::string to_utf8(std::string_view bytes, const std::string& encoding);

/// The same for all spellings that differ only in case, or in how accents are composed.
std::string folded(std::string_view text);

}  // namespace flashgat
