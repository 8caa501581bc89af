#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>

namespace flashgat {

/// A failure whose message is fit to show to a user: it names the cause and, where there is one, the remedy.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Edges that name a node which does not exist, or counts or offsets that contradict each other.
class BadIndex : public Error {
 public:
  using Error::Error;
};

class OutOfMemory : public Error {
 public:
  using Error::Error;
  /// `place` is "host" or "GPU".
  OutOfMemory(const std::string& place, std::size_t wanted, std::size_t available)
      : Error("out of " + place + " memory: " + mebibytes(wanted + kMebibyte - 1) + " more are needed and " +
              mebibytes(available) + " can be had") {}

 private:
  static constexpr std::size_t kMebibyte = std::size_t{1} << 20;
  static std::string mebibytes(std::size_t bytes) { return std::to_string(bytes / kMebibyte) + " MiB"; }
};

}  // namespace flashgat
