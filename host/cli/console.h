#pragma once

#include <chrono>
#include <cstdio>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace flashgat::cli {

/// Prints labelled lines, and under them one line of live progress if standard error is a terminal.
class Console {
 public:
  explicit Console(std::FILE* stream);
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console() { clear_progress(); }

  void line(std::string_view label, std::string_view text);

  /// Only the first has the label.
  void lines(std::string_view label, const std::vector<std::string>& texts) {
    for (const std::string& text : texts) line(std::exchange(label, ""), text);
  }

  /// The lines so far, with their labels, but for those of files, single runs and tables of results.
  const std::vector<std::pair<std::string, std::string>>& summary() const { return summary_; }

  /// Whether it is time to call `progress` again.
  bool progress_due() const;
  void progress(std::string_view label, std::string_view text);

  /// As in "[#####     ]", for a share from 0 to 1.
  static std::string bar(double share);

 private:
  void clear_progress();

  std::FILE* stream_;
  bool live_;
  bool showing_ = false;
  bool summarises_ = true;
  std::vector<std::pair<std::string, std::string>> summary_;
  std::chrono::steady_clock::time_point next_progress_;
};

}  // namespace flashgat::cli
