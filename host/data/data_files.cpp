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
  ArchiveReader(const fs::path& path, bool single_file) : ArchiveReader(path.string(), size_of(path), single_file) {
    check(archive_read_open_filename(archive_.get(), path.c_str(), kBlockBytes));
  }
  ArchiveReader(std::string_view bytes, bool single_file) : ArchiveReader("it", bytes.size(), single_file) {
    check(archive_read_open_memory(archive_.get(), bytes.begin(), bytes.size()));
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
    cpu::require_memory(single_file_ ? size_ : 0);
    contents.reserve(single_file_ ? size_ : 0);
    std::string block(kBlockBytes, '\0');
    while (const la_ssize_t count = archive_read_data(archive_.get(), block.data(), block.size())) {
      if (count < 0) fail();  // A warning here is a failed checksum.
      if (const std::size_t limit = std::max(kAlwaysExpandedBytes, kMaxExpansion * size_); (expanded_ += count) > limit)
        throw Error(fmt::format("{} expands past the limit of {} GiB; unpack it first", name_, limit >> 30));
      if (contents.size() + count > contents.capacity()) cpu::require_memory(2 * contents.capacity());
      contents.append(block, 0, count);
    }
    return contents;
  }

 private:
  static constexpr std::size_t kBlockBytes = 1 << 16;

  ArchiveReader(std::string name, std::size_t size, bool single_file)
      : name_(std::move(name)),
        size_(size),
        single_file_(single_file),
        archive_(archive_read_new(), archive_read_free) {
    archive_read_support_filter_all(archive_.get());
    if (single_file) {
      archive_read_support_format_empty(archive_.get());
      archive_read_support_format_raw(archive_.get());
    } else {
      archive_read_support_format_tar(archive_.get());
      archive_read_support_format_zip(archive_.get());
    }
  }

  /// 0 for a pipe, or for a file that opening will complain of.
  static std::size_t size_of(const fs::path& path) {
    std::error_code error;
    const std::size_t size = fs::file_size(path, error);
    return error ? 0 : size;
  }

  [[noreturn]] void fail() const {
    const char* reason = archive_error_string(archive_.get());
    throw Error(fmt::format("cannot read {}{}: {}", name_, single_file_ ? "" : " as a tar or zip archive",
                            reason != nullptr ? reason : "it is truncated or damaged"));
  }
  int check(int status) const {
    if (status < ARCHIVE_OK && status != ARCHIVE_WARN) fail();
    return status;
  }

  std::string name_;
  std::size_t size_;
  bool single_file_;
  std::unique_ptr<archive, int (*)(archive*)> archive_;
  std::size_t expanded_ = 0;
};

}  // namespace

std::string read_decompressed(const fs::path& path) {
  ArchiveReader reader(path, true);
  return reader.next() ? reader.read() : "";
}

std::string decompress(std::string_view bytes) {
  ArchiveReader reader(bytes, true);
  return reader.next() ? reader.read() : "";
}

void require_whole_archive(std::string_view bytes) {
  ArchiveReader reader(bytes, false);
  if (!reader.next()) throw Error("it is empty");
  do reader.read();
  while (reader.next());
}

std::string zip_of(const std::map<std::string, std::string>& members) {
  constexpr std::size_t kHeaderBytes = 1024;
  std::size_t room = kHeaderBytes;
  for (const auto& [name, contents] : members) room += contents.size() + 2 * name.size() + kHeaderBytes;
  cpu::require_memory(room);
  std::string bytes(room, '\0');
  const std::unique_ptr<archive, int (*)(archive*)> zip(archive_write_new(), archive_write_free);
  const auto check = [&](bool holds) {
    if (!holds) throw Error(fmt::format("cannot make a zip archive: error {}", archive_errno(zip.get())));
  };
  check(archive_write_set_format_zip(zip.get()) == ARCHIVE_OK &&
        archive_write_zip_set_compression_store(zip.get()) == ARCHIVE_OK &&
        archive_write_set_bytes_per_block(zip.get(), 0) == ARCHIVE_OK &&
        archive_write_open_memory(zip.get(), bytes.data(), bytes.size(), &room) == ARCHIVE_OK);
  for (const auto& [name, contents] : members) {
    const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(), archive_entry_free);
    archive_entry_set_pathname(entry.get(), name.c_str());
    archive_entry_set_mode(entry.get(), AE_IFREG | 0644);
    archive_entry_set_size(entry.get(), std::ssize(contents));
    check(archive_write_header(zip.get(), entry.get()) == ARCHIVE_OK);
    for (std::string_view left = contents; !left.empty();) {
      const la_ssize_t written =
          archive_write_data(zip.get(), left.begin(), std::min<std::size_t>(left.size(), 1 << 30));
      check(written > 0);
      left.remove_prefix(written);
    }
  }
  check(archive_write_close(zip.get()) == ARCHIVE_OK);
  bytes.resize(room);
  return bytes;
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

std::string DataFiles::take(const std::string& name) {
  auto file = files_.extract(name);
  if (file.empty()) throw Error(describe(name) + " is missing");
  std::optional<std::string>& held = file.mapped();
  return held ? std::move(*held) : read_file(root_ / name);
}

}  // namespace flashgat
