#include "host/data/tables/layout.h"

#include <algorithm>
#include <map>

#include "host/data/tables/rows.h"

namespace flashgat {
namespace {

constexpr std::size_t kRowsJudged = 200;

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

}  // namespace

TextLayout find_layout(std::string_view text) {
  // Commas are also found within cells, so they lose a tie. Spaces are found there even more.
  Trial best(text, '\t');
  for (const char separator : {';', '|', ',', ' '}) {
    Trial trial(text, separator);
    if (trial.num_alike > (separator == ' ' ? 4 : 1) * best.num_alike) best = std::move(trial);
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
  // A row of group titles above the header, or a title with a separator in it, is the less complete of the two.
  const auto is_words = [](const SampledRow& row) {
    return std::ranges::none_of(row.start.first_row,
                                [](const std::string& cell) { return cell.find_first_of("0123456789") == 0; });
  };
  const auto next = first + 1;
  if (next != best.rows.end() && first->num_filled < next->num_filled && is_words(*next) &&
      (first->width != best.width || !first->start.first_row.front().empty()))
    first = next;
  return first->start;
}

}  // namespace flashgat
