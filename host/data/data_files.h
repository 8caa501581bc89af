#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "flashgat/error.h"

namespace flashgat {

/// A file that may be compressed, such as with gzip, up to DataFiles::kMaxArchiveBytes.
std::string read_decompressed(const std::filesystem::path& path);

/// The files of a folder or of an archive, under their relative paths.
class DataFiles {
 public:
  /// The most that the wanted members of an archive may expand to.
  static constexpr std::size_t kMaxArchiveBytes = std::size_t{2} << 30;
  using Filter = std::function<bool(std::string_view name)>;

  /// The wanted files up to `depth` folders down.
  static DataFiles in_folder(const std::filesystem::path& folder, int depth, const Filter& wanted);
  /// Reads the wanted members into memory; nothing is unpacked to disk. It may be zip or tar, compressed or not.
  static DataFiles in_archive(const std::filesystem::path& path, const Filter& wanted);

  std::vector<std::string> names() const;
  /// How to refer to a file in a message.
  std::string describe(const std::string& name) const { return (root_ / name).lexically_normal().string(); }

  /// Returns `parser(contents)`, and adds the file's name to any Error.
  template <class Parser>
  auto parse(const std::string& name, const Parser& parser) const {
    const std::string contents = read(name);
    try {
      return parser(contents);
    } catch (const Error& error) {
      throw Error("cannot use " + describe(name) + ": " + error.what());
    }
  }

 private:
  std::string read(const std::string& name) const;

  std::filesystem::path root_;
  std::map<std::string, std::optional<std::string>> files_;  // Contents are held only for an archive.
};

}  // namespace flashgat
