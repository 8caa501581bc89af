#include "host/support/files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <memory>
#include <random>
#include <system_error>

#include "flashgat/error.h"
#include "kernels/cpu/memory.h"

namespace flashgat {
namespace {

namespace fs = std::filesystem;
using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

[[noreturn]] void fail(std::string_view action, const fs::path& path, int code = errno) {
  throw Error(fmt::format("cannot {} {}: {}", action, path.string(), std::generic_category().message(code)));
}

bool put(const File& file, std::string_view contents) {
  return file != nullptr && std::fwrite(contents.data(), 1, contents.size(), file.get()) == contents.size() &&
         std::fflush(file.get()) == 0;
}

/// A new file beside `path`, removed again unless it is committed.
class Draft {
 public:
  explicit Draft(const fs::path& path)
      : path_(path),
        target_(fs::weakly_canonical(fs::absolute(path))),
        draft_(target_.parent_path() / fmt::format(".flashgat-{:08x}.tmp", std::random_device()())),
        file_(std::fopen(draft_.c_str(), "wbx"), std::fclose) {
    if (file_ == nullptr) fail("write", path_);
  }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() { unlink(draft_.c_str()); }

  void commit(std::string_view contents) {
    struct stat old{};
    if (stat(target_.c_str(), &old) == 0) fchmod(fileno(file_.get()), old.st_mode & ACCESSPERMS);
    if (!put(file_, contents) || fsync(fileno(file_.get())) != 0 || rename(draft_.c_str(), target_.c_str()) != 0) {
      fail("write", path_);
    }
  }

 private:
  fs::path path_;
  fs::path target_;
  fs::path draft_;
  File file_;
};

bool is_special(const fs::path& path) {
  std::error_code ignored;
  return fs::is_other(path, ignored);
}

}  // namespace

std::string read_file(const fs::path& path) {
  std::error_code error;
  const std::uintmax_t size = fs::file_size(path, error);
  if (error) fail("read", path, error.value());
  cpu::require_memory(size);
  std::string contents(size, '\0');
  const File file(std::fopen(path.c_str(), "rb"), std::fclose);
  if (file == nullptr) fail("read", path);
  if (std::fread(contents.data(), 1, size, file.get()) != size) fail("read", path, EIO);
  return contents;
}

void require_writable(const fs::path& path) {
  if (access(path.c_str(), W_OK) != 0 && errno != ENOENT) fail("write", path);
  if (!path.has_filename() || fs::is_directory(path)) fail("write", path, EISDIR);
  if (!is_special(path)) const Draft trial(path);
}

void write_file(const fs::path& path, std::string_view contents) {
  if (!is_special(path)) {
    Draft(path).commit(contents);
  } else if (!put(File(std::fopen(path.c_str(), "wb"), std::fclose), contents)) {
    fail("write", path);
  }
}

}  // namespace flashgat
