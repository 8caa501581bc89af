#include "host/cli/data_options.h"

#include <limits>

namespace flashgat::cli {
namespace {

constexpr const char* kTablesGroup = "Tables, in place of DATA";

/// "none" gives an empty list.
void add_column_list(const Group& group, const std::string& name, std::optional<std::vector<std::string>>& target,
                     const std::string& help) {
  group.list(
      name,
      [&target](std::vector<std::string> words) {
        target = words == std::vector<std::string>{"none"} ? std::vector<std::string>() : std::move(words);
      },
      help);
}

}  // namespace

void add_data_options(CLI::App& command, DataOptions& options, bool fits) {
  ReadOptions& read = options.read;
  command
      .add_option("DATA", options.name,
                  "A name from `flashgat info`, an .npz, or a folder or\narchive of Planetoid, LINQS, PPI or OGB files")
      ->type_name("");

  const Group tables{command, kTablesGroup};
  tables.text("--nodes", read.nodes, "FILE", "A row for each node, under a header");
  tables.text("--edges", read.edges, "FILE", "A row for each edge");
  tables.text("--id", read.id, "COLUMN", "The nodes' ids (id, NAME_id, or else the first column)");
  tables.words("--label", read.labels, "What to predict (label, class, target or y); blank\nwhere unknown");
  tables.text("--source", read.source, "COLUMN", "The node that an edge comes from, and");
  tables.text("--target", read.target, "COLUMN", "the one that hears it (by usual names, or the first two)");
  tables.text("--graph-id", read.graph_id, "COLUMN", "Each node's graph, to train on some and test on others");
  add_column_list(tables, "--features", read.features, "The nodes' features (all columns that are fit), or none");
  tables.words("--ignore", read.ignore, "Columns of either file to leave out");
  tables.words("--categorical", read.categorical, "Columns whose numbers are categories");
  if (fits)
    tables.toggle("--summaries,!--no-summaries", read.summarises_edges,
                  "Whether nodes get their degrees and the means of\ntheir edges' numbers (they do)");
  tables.flag("--drop-unknown", read.drop_unknown, "Leave out edges whose ends are not among the nodes");
  tables.flag("--drop-repeated", read.drop_repeated, "Keep the first of the rows that share an id");
  tables.text("--encoding", read.text.encoding, "NAME",
              "Of files without a byte order mark (UTF-8), such as\nwindows-1252");
  static constexpr std::array<std::string_view, 2> kDecimalNames{"point", "comma"};
  tables.choice("--decimal", read.text.decimal, kDecimalNames, "point or comma, where the numbers do not show it");

  const Group any{command, "Any data"};
  add_column_list(any, "--edge-features", read.edge_features, "The edges' features (all that are fit), or none");
  any.toggle(
      "--undirected,!--directed", read.undirected,
      "Whether both ends of an edge hear from each other (not\nfor tables and plain .npz; a model remembers it)");
  any.text("--split", read.split, "WHICH",
           "A column of train, validation and test; one of the\ndata's own splits; or shares to draw (60/20/20)");
  if (!fits) return;
  any.number("--split-seed", read.split_seed, whole<std::uint64_t>(0, std::numeric_limits<std::int64_t>::max()),
             "Of a split that is drawn (0)");
  any.choice("--task", read.task, kLabelKindNames, "multiclass, multilabel or regression (from the labels)");
}

void check_data_options(const CLI::App& command, DataOptions& options, bool has_default) {
  const ReadOptions& read = options.read;
  if (read.nodes.empty() != read.edges.empty()) throw CLI::ValidationError("--nodes and --edges go together");
  if (!read.nodes.empty()) {
    if (!options.name.empty())
      throw CLI::ValidationError(fmt::format("give either DATA ('{}') or --nodes and --edges", options.name));
    return;
  }
  for (const CLI::Option* option : command.get_options()) {
    if (option->get_group() == kTablesGroup && option->count() != 0)
      throw CLI::ValidationError(fmt::format("{} is for tables, which --nodes and --edges name", option->get_name()));
  }
  if (read.edge_features && !read.edge_features->empty())
    throw CLI::ValidationError("without tables, --edge-features can only be none");
  if (command.count("DATA") != 0) return;
  if (!has_default) throw CLI::ValidationError("DATA is required, or else --nodes and --edges");
  options.name = "demo";
}

void add_node_options(const Group& group, NodeChoice& choice, const std::string& help) {
  // Not a list with commas, which an id may have.
  group.command.add_option("--node", choice.ids, help)
      ->type_name("ID")
      ->allow_extra_args(false)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
      ->group(group.title);
  group.text("--graph", choice.graph, "NAME", "The graph of those nodes, where ids are not unique");
}

}  // namespace flashgat::cli
