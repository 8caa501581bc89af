#include "host/data/tables/layout.h"

#include <algorithm>
#include <map>

#include "host/data/tables/cells.h"
#include "host/data/tables/rows.h"

namespace flashgat {
namespace {

constexpr std::size_t kRowsJudged = 200;
/// Titles with enough separators in them to pass for a header.
constexpr std::size_t kMaxWideTitles = 3;

struct SampledRow {
  TextLayout start;
  int width = 0;
  int num_filled = 0;
};

struct Trial {
  std::vector<SampledRow> rows;
  int width = 0;  ///< The most common one of two or more.
  int num_alike = 0;

  Trial(std::string_view text, char separator) {
    std::map<int, int> widths;
    parse_rows(text, separator, [&](std::span<const std::string_view> cells, int line, std::size_t byte) {
      const SampledRow& row =
          rows.emplace_back(SampledRow{{separator, {cells.begin(), cells.end()}, line, byte},
                                       static_cast<int>(cells.size()),
                                       static_cast<int>(std::ssize(cells) - std::ranges::count(cells, ""))});
      if (row.width > 1 && std::pair(++widths[row.width], row.width) > std::pair(num_alike, width))
        std::tie(num_alike, width) = std::pair(widths[row.width], row.width);
      return rows.size() < kRowsJudged;
    });
  }
};

bool has_digit(const std::string& cell) { return cell.find_first_of("0123456789") != std::string::npos; }

/// Whether a row is all words, above a column that has digits in every other row.
bool heads(const SampledRow& row, std::span<const SampledRow> below) {
  if (std::ranges::any_of(row.start.first_row,
                          [](const std::string& cell) { return is_blank_number(cell) || has_digit(cell); }))
    return false;
  for (int column = 0; column < row.width; ++column) {
    if (std::ranges::all_of(below, [&](const SampledRow& each) {
          return column < each.width && has_digit(each.start.first_row[column]);
        }))
      return true;
  }
  return false;
}

}  // namespace

TextLayout find_layout(std::string_view text) {
  // Commas are also found within cells, so they lose a tie. Spaces are found there even more.
  Trial best(text, '\t');
  for (const char separator : {';', '|', ',', ' '}) {
    Trial trial(text, separator);
    const bool under_one_name = separator == ' ' && !trial.rows.empty() && trial.rows.front().width == 1;
    if (trial.num_alike > (separator == ' ' ? 4 : 1) * best.num_alike && !under_one_name) best = std::move(trial);
  }
  if (best.rows.empty()) return {};

  int most_filled = 0;
  for (const SampledRow& row : best.rows) {
    if (row.width == best.width) most_filled = std::max(most_filled, row.num_filled);
  }
  const auto starts_table = [&](const SampledRow& row) {
    // A header may differ in width from its rows, as by a last separator, but then they follow it directly.
    const bool fits = row.width == best.width || (!row.start.first_row.front().starts_with('#') &&
                                                  &row != &best.rows.back() && (&row)[1].width == best.width);
    return fits && row.num_filled >= std::min(2, most_filled) && 3 * row.num_filled >= 2 * most_filled;
  };
  auto first = std::ranges::find_if(best.rows, starts_table);
  if (first == best.rows.end()) first = best.rows.begin();
  const std::span<const SampledRow> rows(first, best.rows.end());
  for (std::size_t next = 1; next <= kMaxWideTitles && next + 1 < rows.size(); ++next) {
    if (rows[next].width == best.width && heads(rows[next], rows.subspan(next + 1)) &&
        rows[next].start.first_row != first->start.first_row)
      return rows[next].start;
  }
  return first->start;
}

}  // namespace flashgat
