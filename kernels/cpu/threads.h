#pragma once

#include <functional>
#include <memory>

namespace flashgat::cpu {

/// The one way in which CPU kernels go parallel.
class Threads {
 public:
  /// 0 takes every core that the process may use.
  explicit Threads(int count);
  ~Threads();

  int count() const { return count_; }

  /// Calls `body(block)` for each block in [0, num_blocks), with denormals flushed to zero as on the GPU.
  template <class Body>
  void parallel_for(int num_blocks, const Body& body) {
    run(num_blocks, std::cref(body));
  }

 private:
  struct Pool;
  void run(int num_blocks, const std::function<void(int)>& body);

  int count_;
  std::unique_ptr<Pool> pool_;
};

}  // namespace flashgat::cpu
