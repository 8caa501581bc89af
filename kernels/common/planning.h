// Arguments of the planning steps. Extents are capacities: a step finds the real counts in the back end's memory, so
// that one recording serves every graph that fits.
#pragma once

#include "kernels/common/csr.h"
#include "kernels/common/edge_list.h"

namespace flashgat {

/// Where a step writes what a Csr points to. Rows past the live ones are empty.
struct CsrArrays {
  int* offsets = nullptr;
  int* columns = nullptr;
  int* ids = nullptr;  ///< Optional in an EdgeSort.
};

/// Groups the candidates by target, and leaves out those that are out of range.
struct EdgeSort {
  EdgeList edges;
  CsrArrays matrix;
  EdgeFault* fault = nullptr;     ///< Set by the first fault, and then left alone.
  GraphCounts* counts = nullptr;  ///< Optional: receives the live counts.
  int* status = nullptr;          ///< Optional: receives 0, or 1 if these edges have a fault.
  void* scratch = nullptr;

  /// `failed` is as EdgeList::fault takes it.
  FLASHGAT_HOST_DEVICE void report(std::int64_t failed) const {
    const EdgeFault found = edges.fault(failed);
    const EdgeList live = edges.live();
    if (fault->kind == EdgeFault::Kind::kNone) *fault = found;
    if (counts != nullptr) *counts = {live.num_sources, live.num_targets, live.num_edges};
    if (status != nullptr) *status = found.kind != EdgeFault::Kind::kNone ? 1 : 0;
  }
};

/// Rows of the transpose keep the order of their entries in `matrix`, and those entries' ids.
struct Transposition {
  Csr matrix;
  CsrArrays transposed;
  void* scratch = nullptr;
};

struct ScheduleCounts {
  int num_tasks = 0;
  int num_slots = 0;
};

/// Cuts rows into tasks of at most `matrix.chunk` entries. `matrix.num_tasks` is the room in `tasks`.
struct Scheduling {
  Csr matrix;
  const int* live_rows = nullptr;  ///< Optional. Later rows get no task.
  Task* tasks = nullptr;
  ScheduleCounts* counts = nullptr;
  void* scratch = nullptr;
};

}  // namespace flashgat
