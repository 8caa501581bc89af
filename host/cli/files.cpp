#include "host/cli/files.h"

#include <fmt/format.h>

#include <filesystem>

#include "flashgat/error.h"
#include "host/data/load.h"
#include "host/support/files.h"

namespace flashgat::cli {
namespace {

namespace fs = std::filesystem;

bool same_file(const std::string& first, const std::string& second) {
  return !second.empty() && !fs::is_other(first) &&
         fs::weakly_canonical(fs::absolute(first)) == fs::weakly_canonical(fs::absolute(second));
}

}  // namespace

void check_outputs(const std::vector<NamedPath>& outputs, std::vector<NamedPath> inputs) {
  for (const auto& [flag, path] : outputs) {
    if (path.empty()) continue;
    require_writable(path);
    const auto refuse = [&, &flag = flag, &path = path](const std::string& name) {
      throw Error(fmt::format("{} would overwrite {}, {}; write to another file", flag, name, path));
    };
    if (fs::exists(path) && is_data_file(path)) refuse("the data");
    for (const NamedPath& input : inputs) {
      if (same_file(path, input.path)) refuse(input.name);
    }
    inputs.push_back({"the file of " + flag, path});
  }
}

std::vector<NamedPath> data_paths(const DataOptions& data) {
  return {{"the data", data.name}, {"the nodes", data.read.nodes}, {"the edges", data.read.edges}};
}

Dataset load_data(const DataOptions& data, const MachineOptions& machine, Console& console) {
  DataSources sources = DataSources::from_environment();
  if (!machine.data_dir.empty()) sources.data_dir = machine.data_dir;
  sources.on_download = [&](std::string_view file, std::size_t done, std::size_t total) {
    const auto megabytes = [](std::size_t bytes) { return static_cast<double>(bytes) / 1e6; };
    if (done == total) {
      console.line("download", fmt::format("{:.1f} MB to {}", megabytes(total), sources.cache.string()));
    } else if (console.progress_due() && total == 0) {
      console.progress("download", fmt::format("{:.1f} MB, {}", megabytes(done), file));
    } else if (console.progress_due()) {
      console.progress("download",
                       fmt::format("{} {:.1f} of {:.1f} MB, {}", Console::bar(megabytes(done) / megabytes(total)),
                                   megabytes(done), megabytes(total), file));
    }
  };
  ReadOptions read = data.read;
  read.threads = machine.threads;
  return load_dataset(data.name, sources, read);
}

}  // namespace flashgat::cli
