// The trainer's neighbour sampler, on arrays of 64-bit indices in host memory.
#include <fmt/format.h>

#include "host/api/c_support.h"
#include "host/api/session.h"
#include "host/graph/sampler.h"
#include "kernels/limits.h"

namespace flashgat::python {

struct SampledGraph {
  explicit SampledGraph(HostCsr by_target) : edges(std::move(by_target)), sampler(edges) {}

  HostCsr edges;
  Sampler sampler;
};

}  // namespace flashgat::python

extern "C" {

using flashgat::python::SampledGraph;

/// `context` is a CPU's, and `edge_index` is [2, num_edges].
flashgat_status flashgat_python_sampler_create(flashgat_context* context, const std::int64_t* edge_index,
                                               std::int64_t num_edges, std::int64_t num_nodes, SampledGraph** graph) {
  return flashgat::c::guard([&] {
    using namespace flashgat;
    require_within("the number of nodes", num_nodes, 0, kMaxEntries);
    Backend& backend = c::context_of(context).impl().backend();
    const auto count = static_cast<int>(num_nodes);
    const CsrBuffers planned =
        backend.group_by_target({edge_index, edge_index + num_edges, num_edges, count, count}, true);
    *graph = new SampledGraph(download_csr(backend, planned.view()));
  });
}

void flashgat_python_sampler_destroy(SampledGraph* graph) { delete graph; }

/// Gives `receive` the nodes, the numbers of them within each number of hops, and the edges as offsets, sources and
/// ids. One thread may use a graph at a time.
flashgat_status flashgat_python_sample(SampledGraph* graph, const std::int64_t* nodes, std::int64_t num_nodes,
                                       const int* fanouts, int depth, std::uint64_t seed,
                                       void (*receive)(const int* values, std::int64_t count)) {
  return flashgat::c::guard([&] {
    using namespace flashgat;
    std::vector<int> outputs;
    for (const std::int64_t node : std::span(nodes, num_nodes)) {
      if (node < 0 || node >= graph->edges.num_rows())
        throw BadIndex(
            fmt::format("node {} is out of range: there are {}, numbered from 0", node, graph->edges.num_rows()));
      outputs.push_back(static_cast<int>(node));
    }
    Neighbourhood field = graph->sampler.sample(outputs, std::span(fanouts, depth), {seed});
    for (int& position : field.edges.ids) position = graph->edges.ids[position];
    for (const std::vector<int>* values :
         {&field.nodes, &field.reached, &field.edges.offsets, &field.edges.columns, &field.edges.ids})
      receive(values->data(), std::ssize(*values));
  });
}

}  // extern "C"
