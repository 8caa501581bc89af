// The pieces of a page. Every function escapes the plain text that it is given.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace flashgat::html {

std::string escaped(std::string_view text);

/// The first row is the header, and the first column names the rows.
std::string table(const std::vector<std::vector<std::string>>& rows);
/// `content` is markup.
std::string figure(std::string_view caption, std::string_view content);
std::string section(std::string_view title, std::string_view explanation, std::string_view content);
/// It loads nothing and has no scripts, and tells the browser to allow neither.
std::string page(std::string_view title, std::string_view content);

inline constexpr int kNumColours = 10;
/// Grey for a negative index, and past the last colour.
std::string_view colour(int index);
/// From pale at 0 to dark at 1.
std::string shade(double share);
/// Each name has the colour of its index.
std::string legend(std::span<const std::string> names);

}  // namespace flashgat::html
