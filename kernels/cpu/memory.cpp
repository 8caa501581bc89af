#include "kernels/cpu/memory.h"

#include <sys/resource.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include "flashgat/error.h"

namespace flashgat::cpu {
namespace {

constexpr std::size_t kUnlimited = std::numeric_limits<std::size_t>::max();
/// Smaller requests are not worth reading several files for.
constexpr std::size_t kSmallestChecked = std::size_t{16} << 20;

/// The number that follows `label` in a file, or that starts the file if the label is empty.
std::optional<std::size_t> read_number(const std::filesystem::path& path, std::string_view label = {}) {
  std::ifstream file(path);
  for (std::string word; word != label && file >> word;) {
  }
  std::size_t number = 0;
  return file >> number ? std::optional(number) : std::nullopt;
}

void tighten(MemorySize& size, std::size_t limit, std::size_t used) {
  size = {std::min(size.available, limit - std::min(limit, used)), std::min(size.total, limit)};
}

std::size_t read_kibibytes(const char* path, std::string_view label) {
  const std::optional<std::size_t> kibibytes = read_number(path, label);
  return kibibytes ? *kibibytes * 1024 : kUnlimited;
}

/// Every limit on the way from the process's cgroup (version 2) to the root. File cache can be reclaimed.
void tighten_to_control_groups(MemorySize& size) {
  std::ifstream memberships("/proc/self/cgroup");
  std::string line;
  while (std::getline(memberships, line) && !line.starts_with("0::/")) {
  }
  if (!line.starts_with("0::/")) return;
  for (std::filesystem::path group = line.substr(4);; group = group.parent_path()) {
    const std::filesystem::path folder = "/sys/fs/cgroup" / group;
    if (const auto limit = read_number(folder / "memory.max"))
      tighten(size, *limit, read_number(folder / "memory.stat", "anon").value_or(0));
    if (group.empty()) return;
  }
}

}  // namespace

MemorySize host_memory() {
  MemorySize size{read_kibibytes("/proc/meminfo", "MemAvailable:"), read_kibibytes("/proc/meminfo", "MemTotal:")};
  tighten_to_control_groups(size);
  if (rlimit addresses{}; getrlimit(RLIMIT_AS, &addresses) == 0 && addresses.rlim_cur != RLIM_INFINITY)
    tighten(size, addresses.rlim_cur, read_kibibytes("/proc/self/status", "VmSize:"));
  return size;
}

void require_memory(std::size_t bytes) {
  if (bytes < kSmallestChecked) return;
  const std::size_t available = host_memory().available;
  if (bytes > available) throw OutOfMemory("host", bytes, available);
}

}  // namespace flashgat::cpu
