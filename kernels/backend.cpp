#include "kernels/backend.h"

#include <fmt/format.h>

#include "kernels/common/error.h"

namespace flashgat {

CsrBuffers Backend::group_by_target(const EdgeList& edges) {
  if (edges.rules.undirected && edges.num_sources != edges.num_targets) {
    throw Error(fmt::format("a graph of {} sources and {} targets cannot be made undirected", edges.num_sources,
                            edges.num_targets));
  }
  if (edges.num_edges > kMaxEntries || edges.num_candidates() > kMaxEntries) {
    throw Error(fmt::format("too many edges: the limit is {}, counting reversed edges and added loops", kMaxEntries));
  }
  if (const std::int64_t bad = find_bad_edge(edges); bad < edges.num_edges) {
    throw Error(fmt::format("edge {} ({} -> {}) is out of range: there are {} sources and {} targets, numbered from 0",
                            bad, read(edges.sources + bad, 1)[0], read(edges.targets + bad, 1)[0], edges.num_sources,
                            edges.num_targets));
  }
  CsrBuffers matrix = sort_edges(edges);
  schedule(matrix);
  return matrix;
}

#ifndef FLASHGAT_WITH_CUDA
std::unique_ptr<Backend> make_cuda_backend() {
  throw Error("this build has no CUDA back end; put the CUDA Toolkit's nvcc on PATH and build again");
}
#endif

}  // namespace flashgat
