// Arrays on a context's device, as a user of the library would hold them.
#pragma once

#include "flashgat/flashgat.h"
#include "host/graph/graph.h"
#include "tests/support/arrays.h"

namespace flashgat::test {

/// Every byte is 0xFF, which is NaN in each precision and -1 as an index.
Memory poisoned_memory(Context& context, std::size_t bytes);
/// Gives the context a poisoned workspace of exactly this size, at an odd address.
void give_workspace(Context& context, std::size_t bytes);

/// A matrix, which is absent if it has no elements.
class DeviceRows {
 public:
  struct Format {
    Precision precision = Precision::kFloat32;
    int gap = 0;  ///< Elements before each row.
  };

  DeviceRows() = default;
  DeviceRows(Context& context, const Values& values, std::size_t width, Format format);
  /// Poisoned.
  DeviceRows(Context& context, std::size_t size, std::size_t width, Format format)
      : DeviceRows(context, Values(size, std::nan("")), width, format) {}

  operator Rows() const;
  operator ConstRows() const { return {Rows(*this).data, format_.precision, Rows(*this).stride}; }
  /// Also checks that the gaps are untouched.
  Values read() const;

 private:
  std::size_t position(std::size_t index) const { return index + (index / width_ + 1) * format_.gap; }

  Context* context_ = nullptr;
  std::size_t size_ = 0;
  std::size_t width_ = 1;
  Format format_;
  Memory memory_;
};

struct DeviceEdges {
  enum class Format : std::uint8_t { kNarrow, kWide, kPairs, kCsr };

  /// For kCsr the edges must be in order of target.
  DeviceEdges(Context& context, const HostEdges& list, int num_sources, int num_targets,
              Format format = Format::kNarrow);

  Memory memory;
  Edges edges;
};

HostEdges sorted_by_target(const HostEdges& edges);

/// The factors, [ids, heads], of the dropout that a call with this rate and seed has.
Values attention_factors(const AttentionDropout& dropout, std::size_t num_ids, int heads);

}  // namespace flashgat::test
