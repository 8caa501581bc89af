#pragma once

#include <tsl/robin_map.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "host/data/dataset.h"
#include "host/data/tables/table.h"

namespace flashgat {

/// The node that has each id.
class NodeIndex {
 public:
  static constexpr int kUnknown = -1;

  /// Where the edges name graphs too, an id need only be unique within its graph.
  static std::string scoped(std::string_view graph, std::string_view id) {
    return std::string(graph).append(1, '\0').append(id);
  }

  /// Takes rows that repeat an earlier one out of the table. Throws Error for a blank id, and unless `drops_repeats`,
  /// for an id whose rows differ.
  NodeIndex(Table& nodes, int id_column, std::optional<int> scope_column, bool drops_repeats,
            std::vector<std::string>& notes);

  int find(std::string_view id) const {
    const auto found = nodes_.find(id);
    return found != nodes_.end() ? found->second : kUnknown;
  }

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;  // NOLINT(readability-identifier-naming)
  };

  // Short ids lie in the table itself, so that finding one misses the cache once.
  tsl::robin_map<std::string, int, Hash, std::equal_to<>> nodes_;
};

}  // namespace flashgat
