// What every call of the public interface goes through.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "flashgat/graph.h"
#include "host/graph/plan.h"
#include "kernels/blas.h"

namespace flashgat {

/// One of the two times that a call's body runs: first only to measure, and then for real.
struct Pass {
  Backend& backend;
  Tables tables;
  bool runs;

  /// Throws Error for a pointer that the device's kernels would fault on.
  void require_reachable(const char* name, const void* pointer) const;
};

class Context::Impl {
 public:
  using Body = std::function<void(const Pass&)>;

  explicit Impl(std::unique_ptr<Backend> backend);
  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;
  ~Impl() = default;

  Backend& backend() { return *backend_; }
  /// For the library that has dense products to fill in.
  std::unique_ptr<Blas>& blas() { return blas_; }
  void set_workspace(Memory workspace) { given_workspace_ = std::move(workspace); }
  void check();

  /// Where `keeps` is false, the body's kept tables are scratch too.
  template <class Function>
  MemoryNeeds measure(bool keeps, const Function& body) {
    return measure_body(keeps, std::cref(body)).needs;
  }
  /// `kept` is null where the call keeps nothing.
  template <class Function>
  void run(const char* name, const Memory* kept, const Function& body) {
    run_body(name, kept, std::cref(body));
  }

  /// Plans the edges, if the pass runs, and returns the result. `spec.limits` is taken from them.
  PlannedGraph plan(const Pass& pass, const Edges& edges, Plan::Spec spec);
  /// The plan that is in a graph's memory.
  static PlannedGraph open(const Pass& pass, const Graph& graph);

 private:
  struct Measured {
    MemoryNeeds needs;
    MergeSize merge;
  };

  Measured measure_body(bool keeps, const Body& body);
  void run_body(const char* name, const Memory* kept, const Body& body);
  Arena workspace(std::size_t bytes);

  std::unique_ptr<Backend> backend_;
  std::unique_ptr<Blas> blas_;
  Buffer<EdgeFault> fault_;
  Memory given_workspace_;
  Buffer<char> own_workspace_;
  bool own_is_captured_ = false;
  std::vector<Buffer<char>> outgrown_;  // Captured graphs may still point there.
};

/// On the back end's own stream.
inline Context context_on(std::unique_ptr<Backend> backend) {
  return Context(std::make_unique<Context::Impl>(std::move(backend)));
}

}  // namespace flashgat
