#include "host/data/tables/node_index.h"

#include <fmt/format.h>

#include "host/support/text.h"

namespace flashgat {

NodeIndex::NodeIndex(Table& nodes, int id_column, std::optional<int> scope_column, bool drops_repeats,
                     std::vector<std::string>& notes) {
  nodes_.reserve(nodes.num_rows());
  std::vector<int> rows;  // Of each node.
  std::vector<int> repeats;
  for (const RowBlock& block : nodes.blocks()) {
    for (int at = 0; at < block.num_rows(); ++at) {
      const int row = block.first_row + at;
      const std::string_view id = block.cell(at, id_column);
      if (id.empty()) nodes.fail(row, fmt::format("the id, in column {}, is blank", quote(nodes.names()[id_column])));
      const auto [found, is_new] =
          nodes_.try_emplace(scope_column ? scoped(block.cell(at, *scope_column), id) : std::string(id), rows.size());
      (is_new ? rows : repeats).push_back(row);
      for (int column = 0; !is_new && !drops_repeats && column < nodes.num_columns(); ++column) {
        const int first = rows[found->second];
        if (nodes.names()[column].empty() || nodes.cell(first, column) == block.cell(at, column)) continue;
        nodes.fail(
            row,
            fmt::format("id {} is on line {} too, where column {} has {} and not {}. If {} is not the column of ids, "
                        "give --id; --drop-repeated keeps each id's first row",
                        quote(id), nodes.line(first), quote(nodes.names()[column]), quote(nodes.cell(first, column)),
                        quote(block.cell(at, column)), quote(nodes.names()[id_column])));
      }
    }
  }
  if (repeats.empty()) return;
  notes.push_back(fmt::format("{} rows of {} repeat an earlier {} and are left out, such as line {}",
                              with_commas(std::ssize(repeats)), nodes.file(), drops_repeats ? "id" : "row",
                              nodes.line(repeats.front())));
  nodes.erase(repeats);
}

}  // namespace flashgat
