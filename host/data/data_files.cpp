#include "host/data/data_files.h"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/format.h>
#include <unistd.h>

#include <memory>

#include "host/support/files.h"
#include "kernels/cpu/memory.h"

namespace flashgat {
namespace {

namespace fs = std::filesystem;

/// Among these are the "._" twins that macOS adds to archives.
bool is_hidden(const fs::path& path) { return path.filename().string().starts_with('.'); }

class ArchiveReader {
 public:
  /// With `single_file`, the whole of the decompressed bytes is the one member.
  ArchiveReader(const fs::path& path, bool single_file)
      : path_(path), single_file_(single_file), archive_(archive_read_new(), archive_read_free) {
    archive_read_support_filter_all(archive_.get());
    if (single_file) {
      archive_read_support_format_empty(archive_.get());
      archive_read_support_format_raw(archive_.get());
    } else {
      archive_read_support_format_tar(archive_.get());
      archive_read_support_format_zip(archive_.get());
    }
    check(archive_read_open_filename(archive_.get(), path.c_str(), kBlockBytes));
  }

  /// The name of the next regular file.
  std::optional<std::string> next() {
    archive_entry* entry = nullptr;
    while (check(archive_read_next_header(archive_.get(), &entry)) != ARCHIVE_EOF) {
      const char* name = archive_entry_pathname(entry);
      if (name != nullptr && archive_entry_filetype(entry) == AE_IFREG) return fs::path(name).relative_path().string();
    }
    return std::nullopt;
  }

  std::string read() {
    std::string contents;
    std::string block(kBlockBytes, '\0');
    while (const la_ssize_t count = archive_read_data(archive_.get(), block.data(), block.size())) {
      if (count < 0) fail();  // A warning here is a failed checksum.
      if ((expanded_ += count) > DataFiles::kMaxArchiveBytes) {
        throw Error(fmt::format("{} expands past the limit of {} GiB{}", path_.string(),
                                DataFiles::kMaxArchiveBytes >> 30,
                                single_file_ ? "" : "; unpack it and give the folder"));
      }
      if (contents.size() + count > contents.capacity()) cpu::require_memory(2 * contents.capacity());
      contents.append(block, 0, count);
    }
    return contents;
  }

 private:
  static constexpr std::size_t kBlockBytes = 1 << 16;

  [[noreturn]] void fail() const {
    const char* reason = archive_error_string(archive_.get());
    throw Error(fmt::format("cannot read {}{}: {}", path_.string(), single_file_ ? "" : " as a tar or zip archive",
                            reason != nullptr ? reason : "it is truncated or damaged"));
  }
  int check(int status) const {
    if (status < ARCHIVE_OK && status != ARCHIVE_WARN) fail();
    return status;
  }

  fs::path path_;
  bool single_file_;
  std::unique_ptr<archive, int (*)(archive*)> archive_;
  std::size_t expanded_ = 0;
};

}  // namespace

std::string read_decompressed(const fs::path& path) {
  ArchiveReader reader(path, true);
  return reader.next() ? reader.read() : "";
}

DataFiles DataFiles::in_folder(const fs::path& folder, int depth, const Filter& wanted) {
  DataFiles result;
  result.root_ = folder;
  std::error_code error;
  fs::recursive_directory_iterator entry(folder, fs::directory_options::follow_directory_symlink, error);
  for (; !error && entry != fs::recursive_directory_iterator(); entry.increment(error)) {
    const fs::path& path = entry->path();
    if (entry.depth() >= depth || is_hidden(path) || access(path.c_str(), R_OK | X_OK) != 0)
      entry.disable_recursion_pending();
    const std::string name = path.lexically_relative(folder).string();
    if (!is_hidden(path) && wanted(name)) result.files_[name];
  }
  if (error) throw Error(fmt::format("cannot list {}: {}", folder.string(), error.message()));
  return result;
}

DataFiles DataFiles::in_archive(const fs::path& path, const Filter& wanted) {
  DataFiles result;
  result.root_ = path;
  ArchiveReader reader(path, false);
  while (const std::optional<std::string> name = reader.next()) {
    if (!is_hidden(*name) && wanted(*name)) result.files_[*name] = reader.read();
  }
  return result;
}

std::vector<std::string> DataFiles::names() const {
  std::vector<std::string> names;
  names.reserve(files_.size());
  for (const auto& [name, contents] : files_) names.push_back(name);
  return names;
}

std::string DataFiles::read(const std::string& name) const {
  const auto found = files_.find(name);
  if (found == files_.end()) throw Error(describe(name) + " is missing");
  const std::optional<std::string>& held = found->second;
  return held ? *held : read_file(root_ / name);
}

}  // namespace flashgat
