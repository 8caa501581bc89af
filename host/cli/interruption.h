#pragma once

namespace flashgat::cli {

/// While it lives, a first Ctrl-C or SIGTERM is only noted, and a second one ends the process.
class Interruption {
 public:
  Interruption();
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;
  ~Interruption();

  /// 0 if there has been none.
  static int signal();
};

}  // namespace flashgat::cli
