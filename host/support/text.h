#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace flashgat {

/// 12345 as "12,345".
std::string with_commas(std::int64_t number);

/// Text from a file, made fit for a message: in quotes, cut short, and with unprintable bytes as \xNN.
std::string quote(std::string_view text);

bool is_utf8(std::string_view text);

/// Text as one word of a POSIX shell command.
std::string shell_word(std::string_view text);

}  // namespace flashgat
