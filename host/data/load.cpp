#include "host/data/load.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <set>

#include "host/data/demo.h"
#include "host/data/linqs.h"
#include "host/data/planetoid.h"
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

/// The files that share a stem and make up one data set.
struct FileGroup {
  std::string stem;
  bool is_planetoid = false;

  std::string name() const {
    return lower_case(fs::path(stem).filename().string().substr(is_planetoid ? kPlanetoidPrefix.size() : 0));
  }
  bool operator<(const FileGroup& other) const { return stem < other.stem; }
};

std::optional<FileGroup> group_of(std::string_view file) {
  const auto stem = [&](std::string_view ending) { return std::string(file.substr(0, file.size() - ending.size())); };
  for (const std::string_view ending : kLinqsEndings) {
    if (file.ends_with(ending)) return FileGroup{stem(ending), false};
  }
  for (const std::string_view ending : kPlanetoidEndings) {
    if (file.ends_with(ending) && fs::path(stem(ending)).filename().string().starts_with(kPlanetoidPrefix)) {
      return FileGroup{stem(ending), true};
    }
  }
  return std::nullopt;
}

std::set<FileGroup> groups_in(const DataFiles& files) {
  std::set<FileGroup> groups;
  for (const std::string& file : files.names()) {
    if (const std::optional<FileGroup> group = group_of(file)) groups.insert(*group);
  }
  return groups;
}

Dataset read_group(const DataFiles& files, const FileGroup& group) {
  Dataset dataset = group.is_planetoid ? read_planetoid(files, group.stem) : read_linqs(files, group.stem);
  dataset.name = group.name();
  return dataset;
}

Dataset read_only_group(const DataFiles& files, const fs::path& place) {
  const std::set<FileGroup> groups = groups_in(files);
  if (groups.size() == 1) return read_group(files, *groups.begin());
  if (groups.empty()) {
    throw Error(
        fmt::format("{} holds neither Planetoid files (ind.NAME.x and others) nor LINQS files (NAME.content and "
                    "NAME.cites)",
                    place.string()));
  }
  std::string choices;
  for (const FileGroup& group : groups) choices += "\n  " + files.describe(group.stem);
  throw Error(fmt::format("{} holds several data sets; {}give one of:{}", place.string(),
                          fs::is_directory(place) ? "" : "unpack it and ", choices));
}

/// Empty where nothing has that path.
std::optional<Dataset> read_path(const fs::path& path) {
  std::error_code absent;
  if (fs::is_directory(path, absent))
    return read_only_group(DataFiles::in_folder(path, kSearchDepth, is_data_file), path);
  const std::optional<FileGroup> member = group_of(path.filename().string());
  if (!member && fs::exists(path, absent)) return read_only_group(DataFiles::in_archive(path, is_data_file), path);

  const fs::path folder = path.has_parent_path() ? path.parent_path() : ".";
  if (!fs::is_directory(folder, absent)) return std::nullopt;
  const std::string stem = member ? member->stem : path.filename().string();
  const DataFiles files = DataFiles::in_folder(folder, 0, is_data_file);
  for (const FileGroup& group : groups_in(files)) {
    if (group.stem == stem) return read_group(files, group);
  }
  return std::nullopt;
}

/// A set is found by its first file or, if that is an archive, by what it unpacks to.
std::optional<Dataset> find_published(const PublishedSet& set, const fs::path& folder) {
  if (std::error_code absent; !fs::is_directory(folder, absent)) return std::nullopt;
  const fs::path first = set.files.front().name;
  const DataFiles files = DataFiles::in_folder(folder, kSearchDepth, [&](std::string_view file) {
    const fs::path name = fs::path(file).filename();
    return name == first || (!is_data_file(first.string()) && name == first.stem().concat(kLinqsEndings.front()));
  });
  const std::vector<std::string> names = files.names();
  return names.empty() ? std::nullopt : read_path(folder / std::ranges::min(names, {}, &std::string::size));
}

Dataset load_cached(PublishedSet set, const DataSources& sources) {
  if (sources.cache.empty())
    throw Error("there is no cache to download to; set HOME or XDG_CACHE_HOME, or give --data-dir");
  if (!sources.mirror.empty()) set.folder_url = sources.mirror;
  const fs::path folder = sources.cache / set.name;
  fetch(set, folder, sources.on_download);
  if (std::optional<Dataset> found = read_path(folder / set.files.front().name)) return std::move(*found);
  throw Error(fmt::format("{} was emptied while it was being read", folder.string()));
}

Dataset load_published(const PublishedSet& set, const DataSources& sources) {
  if (sources.data_dir.empty()) return load_cached(set, sources);
  if (std::optional<Dataset> found = find_published(set, sources.data_dir)) return std::move(*found);
  const std::string miss = fmt::format("{} is not in {}", set.name, sources.data_dir.string());
  try {
    Dataset dataset = load_cached(set, sources);
    dataset.notes.push_back(miss + ", so the copy in the cache is used");
    return dataset;
  } catch (const Error& error) {
    throw Error(miss + "; " + error.what());
  }
}

}  // namespace

bool is_data_file(std::string_view file) { return group_of(file).has_value(); }

DataSources DataSources::from_environment() {
  fs::path cache = environment("XDG_CACHE_HOME");
  if (!cache.is_absolute()) cache = environment("HOME").empty() ? "" : fs::path(environment("HOME")) / ".cache";
  return {.data_dir = environment("FLASHGAT_DATA_DIR"),
          .cache = cache.empty() ? cache : cache / "flashgat",
          .mirror = environment("FLASHGAT_MIRROR")};
}

Dataset load_dataset(const std::string& data, const DataSources& sources) {
  const std::string name = lower_case(data);
  if (name == "demo") return generate_demo();
  std::string names = "demo";
  for (const PublishedSet& set : catalogue()) {
    if (set.name == name) return load_published(set, sources);
    names += ", " + set.name;
  }
  if (std::optional<Dataset> found = read_path(data)) return std::move(*found);
  throw Error(fmt::format("'{}' is neither an existing path nor a known data set ({})", data, names));
}

}  // namespace flashgat
