#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "flashgat/types.h"

namespace flashgat::cpu {

/// The one way in which CPU kernels go parallel.
class Threads {
 public:
  /// 0 takes every core that the process may use. With a `replacement`, no thread is started.
  Threads(int count, ParallelFor replacement);
  ~Threads();

  int count() const { return count_; }
  const ParallelFor& replacement() const { return replacement_; }

  /// Calls `body(block)` for each block in [0, num_blocks), with denormals flushed to zero as on the GPU.
  template <class Body>
  void parallel_for(int num_blocks, const Body& body) {
    run(num_blocks, std::cref(body));
  }

 private:
  struct Share;
  struct Pool;
  void run(int num_blocks, const std::function<void(int)>& body);

  int count_;
  ParallelFor replacement_;
  std::vector<Share> shares_;
  std::unique_ptr<Pool> pool_;
};

}  // namespace flashgat::cpu
