#include "host/cli/console.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

namespace flashgat::cli {
namespace {

constexpr std::chrono::milliseconds kProgressInterval{50};
constexpr const char* kEraseLine = "\r\x1b[K";

std::string labelled(std::string_view label, std::string_view text) { return fmt::format("{:<9} {}", label, text); }

/// A line that wraps could not be redrawn.
std::size_t usable_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col - 1U : 79;
}

}  // namespace

Console::Console(std::FILE* stream) : stream_(stream), live_(isatty(STDERR_FILENO) != 0) {}

void Console::line(std::string_view label, std::string_view text) {
  clear_progress();
  if (!label.empty()) summarises_ = label != "saved" && !label.starts_with("seed");
  if (summarises_) summary_.emplace_back(label, text);
  summarises_ = summarises_ && label != "result";
  std::fputs((labelled(label, text) + '\n').c_str(), stream_);
  std::fflush(stream_);
}

bool Console::progress_due() const { return live_ && std::chrono::steady_clock::now() >= next_progress_; }

void Console::progress(std::string_view label, std::string_view text) {
  std::fputs((kEraseLine + labelled(label, text).substr(0, usable_columns())).c_str(), stderr);
  showing_ = true;
  next_progress_ = std::chrono::steady_clock::now() + kProgressInterval;
}

void Console::clear_progress() {
  if (showing_) std::fputs(kEraseLine, stderr);
  showing_ = false;
}

std::string Console::bar(double share) {
  constexpr int kWidth = 24;
  return fmt::format("[{:<{}}]", std::string(static_cast<std::size_t>(share * kWidth), '#'), kWidth);
}

}  // namespace flashgat::cli
