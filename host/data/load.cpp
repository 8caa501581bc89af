#include "host/data/load.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <set>

#include "host/data/arrays/arrays.h"
#include "host/data/arrays/npz.h"
#include "host/data/arrays/ogb.h"
#include "host/data/arrays/ppi.h"
#include "host/data/demo.h"
#include "host/data/edge_file.h"
#include "host/data/linqs.h"
#include "host/data/planetoid.h"
#include "host/data/split.h"
#include "host/data/tables/table_graph.h"
#include "host/support/text.h"

namespace flashgat {
namespace {

namespace fs = std::filesystem;

/// Deep enough for PyG's Planetoid/Cora/raw.
constexpr int kSearchDepth = 3;
constexpr std::string_view kPlanetoidPrefix = "ind.";

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

/// The files that share a stem, or a folder, and make up one data set.
struct FileGroup {
  enum class Format : std::uint8_t { kLinqs, kPlanetoid, kPpi, kOgb };

  std::string stem;
  Format format = Format::kLinqs;

  bool operator<(const FileGroup& other) const { return stem < other.stem; }
};
using Format = FileGroup::Format;

std::optional<FileGroup> group_of(std::string_view file) {
  const auto stem = [&](std::string_view ending) { return std::string(file.substr(0, file.size() - ending.size())); };
  for (const std::string_view ending : kLinqsEndings) {
    if (file.ends_with(ending)) return FileGroup{stem(ending), Format::kLinqs};
  }
  for (const std::string_view ending : kPlanetoidEndings) {
    if (file.ends_with(ending) && fs::path(stem(ending)).filename().string().starts_with(kPlanetoidPrefix))
      return FileGroup{stem(ending), Format::kPlanetoid};
  }
  for (const std::string_view name : kPpiFiles) {
    if (fs::path(file).filename() == name) return FileGroup{stem(name), Format::kPpi};
  }
  if (is_ogb_file(file) && file.ends_with(kOgbEdgeFile)) return FileGroup{stem(kOgbEdgeFile), Format::kOgb};
  return std::nullopt;
}

std::set<FileGroup> groups_in(const DataFiles& files) {
  std::set<FileGroup> groups;
  for (const std::string& file : files.names()) {
    if (const std::optional<FileGroup> group = group_of(file)) groups.insert(*group);
  }
  return groups;
}

bool is_npz(const fs::path& path) { return lower_case(path.extension().string()) == ".npz"; }

Dataset read_edges_alone(const fs::path& path) {
  Dataset dataset{.name = lower_case(path.stem().string()), .origin = "edges in " + path.string(), .recipe = "general"};
  try {
    EdgeFile file = read_edge_file(path);
    cpu::require_memory(sizeof(int) * file.num_nodes);
    dataset.graph.features.pattern.offsets.resize(file.num_nodes + std::size_t{1});
    dataset.graph.edges = std::move(file.edges);
  } catch (const Error& error) {
    throw Error(fmt::format("{}. For tables with ids and labels, give --nodes and --edges", error.what()));
  }
  dataset.graph.features = features_from_edges(dataset.graph);
  dataset.notes.emplace_back("the nodes have no features, so each gets the number of its edges");
  return dataset;
}

class Loader {
 public:
  Loader(const DataSources& sources, const ReadOptions& options) : sources_(sources), options_(options) {}

  Dataset load(const std::string& data) const {
    const std::string name = lower_case(data);
    if (name == "demo") return generate_demo();
    std::string names = "demo";
    for (const PublishedSet& set : catalogue()) {
      names += ", " + set.name;
      if (set.name != name) continue;
      Dataset dataset = load_published(set);
      if (dataset.recipe == "general") dataset.name = name;
      if (name == "ppi") dataset.recipe = name;
      return dataset;
    }
    if (std::optional<Dataset> found = read_path(data)) return std::move(*found);
    throw Error(fmt::format("'{}' is neither an existing path nor a known data set ({})", data, names));
  }

 private:
  Dataset read_group(DataFiles& files, const FileGroup& group) const {
    const auto& [stem, format] = group;
    Dataset dataset = format == Format::kPlanetoid ? read_planetoid(files, stem)
                      : format == Format::kLinqs   ? read_linqs(files, stem)
                      : format == Format::kPpi     ? read_ppi(files, stem, options_)
                                                   : read_ogb(files, stem, options_);
    const fs::path whole = fs::absolute(files.describe(stem)).lexically_normal();
    const std::string name = (whole.has_filename() ? whole.filename() : whole.parent_path().stem()).string();
    dataset.name = lower_case(name.substr(format == Format::kPlanetoid ? kPlanetoidPrefix.size() : 0));
    return dataset;
  }

  Dataset read_only_group(DataFiles files, const fs::path& place) const {
    const std::set<FileGroup> groups = groups_in(files);
    if (groups.size() == 1) return read_group(files, *groups.begin());
    if (groups.empty()) {
      throw Error(fmt::format(
          "{} holds neither Planetoid files (ind.NAME.x and others) nor LINQS files (NAME.content and "
          "NAME.cites), nor those of PPI (train_graph.json) or OGB ({}). For tables, give --nodes and --edges",
          place.string(), kOgbEdgeFile));
    }
    std::string choices;
    for (const FileGroup& group : groups) choices += "\n  " + files.describe(group.stem);
    throw Error(fmt::format("{} holds several data sets; {}give one of:{}", place.string(),
                            fs::is_directory(place) ? "" : "unpack it and ", choices));
  }

  /// Empty where nothing has that path.
  std::optional<Dataset> read_path(const fs::path& path) const {
    std::error_code absent;
    if (fs::is_directory(path, absent))
      return read_only_group(DataFiles::in_folder(path, kSearchDepth, is_data_file), path);
    const std::optional<FileGroup> member = group_of(path.filename().string());
    if (!member && fs::exists(path, absent)) {
      if (is_npz(path)) return read_npz(path, options_);
      return is_edge_file(path) ? read_edges_alone(path)
                                : read_only_group(DataFiles::in_archive(path, is_data_file), path);
    }

    const fs::path folder = path.has_parent_path() ? path.parent_path() : ".";
    if (!fs::is_directory(folder, absent)) return std::nullopt;
    const std::string stem = member ? member->stem : path.filename().string();
    DataFiles files = DataFiles::in_folder(folder, 0, is_data_file);
    for (const FileGroup& group : groups_in(files)) {
      if (group.stem == stem) return read_group(files, group);
    }
    return std::nullopt;
  }

  /// A set is found by its first file or, if that is a LINQS archive, by what it unpacks to.
  std::optional<Dataset> find_published(const PublishedSet& set, const fs::path& folder) const {
    if (std::error_code absent; !fs::is_directory(folder, absent)) return std::nullopt;
    const fs::path first = set.files.front().name;
    const DataFiles files = DataFiles::in_folder(folder, kSearchDepth, [&](std::string_view file) {
      const fs::path name = fs::path(file).filename();
      return name == first || (!is_data_file(first.string()) && name == first.stem().concat(kLinqsEndings.front()));
    });
    const std::vector<std::string> names = files.names();
    return names.empty() ? std::nullopt : read_path(folder / std::ranges::min(names, {}, &std::string::size));
  }

  Dataset load_cached(PublishedSet set) const {
    if (sources_.cache.empty())
      throw Error("there is no cache to download to; set HOME or XDG_CACHE_HOME, or give --data-dir");
    if (!sources_.mirror.empty()) set.folder_url = sources_.mirror;
    const fs::path folder = sources_.cache / set.name;
    fetch(set, folder, sources_.on_download);
    if (std::optional<Dataset> found = read_path(folder / set.files.front().name)) return std::move(*found);
    throw Error(fmt::format("{} was emptied while it was being read", folder.string()));
  }

  Dataset load_published(const PublishedSet& set) const {
    if (sources_.data_dir.empty()) return load_cached(set);
    if (std::optional<Dataset> found = find_published(set, sources_.data_dir)) return std::move(*found);
    const std::string miss = fmt::format("{} is not in {}", set.name, sources_.data_dir.string());
    try {
      Dataset dataset = load_cached(set);
      dataset.notes.push_back(miss + ", so the copy in the cache is used");
      return dataset;
    } catch (const Error& error) {
      throw Error(miss + "; " + error.what());
    }
  }

  const DataSources& sources_;
  const ReadOptions& options_;
};

}  // namespace

bool is_data_file(std::string_view file) { return group_of(file).has_value() || is_ogb_file(file); }

bool is_edge_file(const fs::path& path) {
  const fs::path extension = path.extension();
  const bool is_archive =
      extension == ".tgz" || extension == ".zip" || extension == ".tar" || path.stem().extension() == ".tar";
  return fs::is_regular_file(path) && !is_archive && !is_npz(path) && !is_data_file(path.string());
}

DataSources DataSources::from_environment() {
  fs::path cache = environment("XDG_CACHE_HOME");
  if (!cache.is_absolute()) cache = environment("HOME").empty() ? "" : fs::path(environment("HOME")) / ".cache";
  return {.data_dir = environment("FLASHGAT_DATA_DIR"),
          .cache = cache.empty() ? cache : cache / "flashgat",
          .mirror = environment("FLASHGAT_MIRROR")};
}

Dataset load_dataset(const std::string& data, const DataSources& sources, const ReadOptions& options) {
  const bool has_tables = !options.nodes.empty();
  if (!has_tables && options.tables() != nullptr)
    throw Error("the model was trained on tables, and finds its columns by name; give --nodes and --edges");
  Dataset dataset = has_tables ? read_tables(options) : Loader(sources, options).load(data);
  LabelledGraph& graph = dataset.graph;
  graph.undirected = dataset.schema.undirected =
      options.undirected.value_or(options.schema != nullptr ? options.schema->undirected : graph.undirected);
  if (options.schema != nullptr && options.schema->undirected != graph.undirected)
    dataset.notes.push_back(
        fmt::format("the model was trained on {} edges", graph.undirected ? "directed" : "undirected"));
  if (has_tables) return dataset;
  if (!options.wants_edge_features()) graph.edge_features = {};
  const bool is_drawn = parse_shares(options.split).has_value();
  if (dataset.is_citation_data() && !is_drawn && !options.split.empty())
    throw Error(
        fmt::format("{} has no split called {}; give shares, as in 60/20/20", dataset.name, quote(options.split)));
  if (is_drawn || (options.is_for_training && !dataset.is_citation_data())) complete_split(dataset, options);
  return dataset;
}

}  // namespace flashgat
