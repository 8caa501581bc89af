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

/// Compressed data may expand to this, or to `kMaxExpansion` times its own size if that is more.
inline constexpr std::size_t kAlwaysExpandedBytes = std::size_t{2} << 30;
inline constexpr std::size_t kMaxExpansion = 50;

/// A file that may be compressed, such as with gzip.
std::string read_decompressed(const std::filesystem::path& path);
std::string decompress(std::string_view bytes);

/// Throws Error unless the bytes are a tar or zip archive whose members can all be read.
void require_whole_archive(std::string_view bytes);
/// A zip archive without compression, which is what NumPy writes as .npz.
std::string zip_of(const std::map<std::string, std::string>& members);

/// The files of a folder or of an archive, under their relative paths.
class DataFiles {
 public:
  using Filter = std::function<bool(std::string_view name)>;

  /// The wanted files up to `depth` folders down.
  static DataFiles in_folder(const std::filesystem::path& folder, int depth, const Filter& wanted);
  /// Reads the wanted members into memory; nothing is unpacked to disk. It may be zip or tar, compressed or not.
  static DataFiles in_archive(const std::filesystem::path& path, const Filter& wanted);

  std::vector<std::string> names() const;
  /// How to refer to a file in a message.
  std::string describe(const std::string& name) const { return (root_ / name).lexically_normal().string(); }

  bool has(const std::string& name) const { return files_.contains(name); }

  /// Returns `parser(contents)`, and adds the file's name to any Error. A file can be consumed only once, since an
  /// archive's member is then let go of.
  template <class Parser>
  auto consume(const std::string& name, const Parser& parser) {
    const std::string contents = take(name);
    try {
      return parser(contents);
    } catch (const Error& error) {
      throw Error("cannot use " + describe(name) + ": " + error.what());
    }
  }

 private:
  std::string take(const std::string& name);

  std::filesystem::path root_;
  std::map<std::string, std::optional<std::string>> files_;  // Contents are held only for an archive.
};

}  // namespace flashgat
