// The schedule that all sparse kernels share. A thread takes a block of tasks, gathers each into a state and
// finishes the row; the chunks of a long row merge their states first. The maths comes from a Pass:
//
//   Args                              the operation's arguments
//   static state_size(args)           floats in one row's mergeable state
//   Pass(args, block, scratch)        made once for each block
//   gather(row, begin, end, state)    writes the state of at most kSpan entries
//   merge(state, other)
//   finish(row, state)                may spoil the state
#pragma once

#include <algorithm>
#include <atomic>
#include <span>

#include "kernels/cpu/blocks.h"

namespace flashgat::cpu {

/// One past the last row and the last entry that a block of tasks touches.
struct BlockEnd {
  int row;
  int entry;

  explicit BlockEnd(std::span<const Task> tasks) : row(tasks.back().row + 1), entry(tasks.back().end) {}
};

/// Calls `body(tasks)` on blocks of about equal cost, none of them empty.
template <class Body>
void for_task_blocks(CpuBackend& backend, const Csr& csr, int work_per_entry, const Body& body) {
  // Tasks are in row order, so the cost of all tasks before a given one is known without a table.
  const auto task_at = [&](std::int64_t cost) {
    return csr.tasks + first_where(csr.num_tasks, [&](int task) {
             return csr.tasks[task].begin + std::int64_t{kRowCost} * task >= cost;
           });
  };
  const std::int64_t total_cost = csr.num_entries + std::int64_t{kRowCost} * csr.num_tasks;
  for_blocks(backend, total_cost, work_per_entry, [&](std::int64_t begin_cost, std::int64_t end_cost) {
    const std::span tasks(task_at(begin_cost), task_at(end_cost));
    if (!tasks.empty()) body(tasks);
  });
}

/// Leaves a chunk's state in its slot and merges as far up the tree as it is the last to arrive. Returns whether
/// that reached the root, in which case `state` is the whole row's.
template <class Pass>
bool merge_chunk(Pass& pass, MergeNode node, const MergeSpace& space, int state_size, float* state) {
  do {
    std::copy_n(state, state_size, row_of(space.partials, node.slot(), state_size));
    node.climb();
    const std::atomic_ref<unsigned> arrivals(space.counters[node.counter()]);
    if (static_cast<int>(arrivals.fetch_add(1, std::memory_order_acq_rel)) + 1 < node.num_children()) return false;
    arrivals.store(0, std::memory_order_relaxed);
    std::copy_n(row_of(space.partials, node.slot(), state_size), state_size, state);
    for (int child = 1; child < node.num_children(); ++child) {
      pass.merge(state, row_of(space.partials, node.child_slot(child), state_size));
    }
  } while (!node.is_root());
  return true;
}

template <class Pass>
void reduce_rows(CpuBackend& backend, const Csr& csr, const typename Pass::Args& args, int work_per_entry) {
  const int state_size = round_up(Pass::state_size(args), 16);
  const MergeSpace space = backend.merge_space(static_cast<std::size_t>(csr.num_slots) * state_size, csr.num_slots);
  for_task_blocks(backend, csr, work_per_entry, [&](std::span<const Task> tasks) {
    Scratch scratch;
    Pass pass(args, BlockEnd(tasks), scratch);
    auto* state = scratch.take<float>(state_size);
    auto* other = scratch.take<float>(state_size);
    for (const Task& task : tasks) {
      pass.gather(task.row, task.begin, std::min(task.begin + kSpan, task.end), state);
      for (int begin = task.begin + kSpan; begin < task.end; begin += kSpan) {
        pass.gather(task.row, begin, std::min(begin + kSpan, task.end), other);
        pass.merge(state, other);
      }
      if (task.slot < 0 || merge_chunk(pass, MergeNode(csr, task), space, state_size, state)) {
        pass.finish(task.row, state);
      }
    }
  });
}

}  // namespace flashgat::cpu
