// How files become a model's inputs. A model stores it, so that later files are read as the first ones were.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace flashgat {

struct Column {
  enum class Kind : std::uint8_t { kNumber, kYesOrNo, kDate, kCategory };
  /// Standardised numbers are cut off here, so that one wild value cannot swamp its neighbours.
  static constexpr double kMaxDeviations = 10;

  std::string name;
  Kind kind = Kind::kNumber;
  bool standardised = false;  ///< If so, x becomes (f(x) - mean) / deviation.
  double log_unit = 0;        ///< f(x) is asinh(x / log_unit), or x itself where this is 0.
  double mean = 0;
  double deviation = 1;
  bool marks_blanks = false;  ///< A blank number becomes 0. With this, a further feature says that it was blank.
  std::vector<std::string> categories;  ///< Keys, each with a feature. Other values and blanks give zeros.

  int width() const { return kind == Kind::kCategory ? static_cast<int>(categories.size()) : marks_blanks ? 2 : 1; }
  float encode(double value) const;
};

struct Schema {
  bool undirected = false;

  // The rest is for tables. There are none where `id` is empty.
  std::string id;
  std::string graph_id;
  std::string source;
  std::string target;
  std::string split;
  std::vector<std::string> labels;
  std::vector<Column> node_columns;
  std::vector<Column> edge_columns;
  std::vector<Column> summaries;  ///< Empty, or one for each column of `summarise_edges`. They follow the node's own.

  bool is_for_tables() const { return !id.empty(); }

  std::string to_json() const;
  /// Throws Error for damaged text.
  static Schema from_json(std::string_view text);
};

}  // namespace flashgat
