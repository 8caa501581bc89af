#include "host/support/text.h"

#include <fmt/ranges.h>
#include <iconv.h>

#include <algorithm>
#include <cctype>
#include <memory>

#include "flashgat/error.h"

namespace flashgat {

std::string with_commas(std::int64_t number) { return fmt::format("{}", fmt::group_digits(number)); }

std::string quote(std::string_view text) {
  constexpr std::size_t kLongest = 60;
  std::string result = "'";
  for (const unsigned char byte : text.substr(0, kLongest)) {
    result += std::isprint(byte) != 0 ? std::string(1, static_cast<char>(byte)) : fmt::format("\\x{:02x}", byte);
  }
  return result + (text.size() > kLongest ? "...'" : "'");
}

std::size_t index_of_name(std::string_view name, std::span<const std::string_view> names) {
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) throw Error(fmt::format("{} is not one of {}", quote(name), fmt::join(names, ", ")));
  return found - names.begin();
}

std::string lower_case(std::string text) {
  for (char& letter : text) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return text;
}

bool is_utf8(std::string_view text) {
  const std::unique_ptr<void, int (*)(iconv_t)> converter(iconv_open("WCHAR_T", "UTF-8"), iconv_close);
  std::string input(text);
  std::string output(4 * text.size(), '\0');
  char* from = input.data();
  char* to = output.data();
  std::size_t unread = input.size();
  std::size_t room = output.size();
  return iconv(converter.get(), &from, &unread, &to, &room) == 0;
}

std::string shell_word(std::string_view text) {
  const auto is_plain = [](unsigned char byte) {
    return std::isalnum(byte) != 0 || std::string_view("./_-,").find(static_cast<char>(byte)) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return std::string(text);
  std::string result = "'";
  for (const char byte : text) result += byte == '\'' ? "'\\''" : std::string(1, byte);
  return result + "'";
}

}  // namespace flashgat
