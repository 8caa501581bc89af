#include "bench/inputs/graphs.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <ranges>

#include "bench/inputs/graph_model.h"
#include "host/data/edge_file.h"
#include "host/data/lines.h"
#include "host/data/split.h"
#include "kernels/cpu/blocks.h"

namespace flashgat::bench {
namespace {

using Kind = GraphModel::Kind;
namespace fs = std::filesystem;

GraphModel power_law(std::int64_t num_nodes, std::int64_t num_edges) {
  // Multiples of the golden section spread consecutive ranks most evenly.
  auto step = static_cast<std::int64_t>(0.6180339887 * static_cast<double>(num_nodes));
  while (std::gcd(step, num_nodes) != 1) ++step;
  return {Kind::kPowerLaw, static_cast<int>(num_nodes), num_edges, static_cast<int>(step)};
}

std::optional<GraphModel> parse_model(const std::string& spec) {
  std::string words = spec;
  std::ranges::replace_if(words, [](char letter) { return letter == ':' || letter == '/'; }, ' ');
  std::string name;
  std::vector<std::int64_t> numbers;
  for_each_line(words, [&](const std::vector<std::string_view>& fields) {
    name = fields[0];
    for (const std::string_view field : fields | std::views::drop(1))
      numbers.push_back(parse_number<int>(field).value_or(0));
  });
  if (std::ranges::any_of(numbers, [](std::int64_t number) { return number < 1 || number > kMaxEntries; }))
    return std::nullopt;

  // Nodes and directed edges of ogbn-arxiv, Reddit and ogbn-products, without their loops.
  const std::map<std::string, std::pair<int, int>> sizes{
      {"arxiv", {169'343, 2'315'598}}, {"reddit", {232'965, 114'615'892}}, {"products", {2'449'029, 123'718'280}}};
  if (const auto size = sizes.find(name); size != sizes.end() && numbers.size() <= 1) {
    const std::int64_t divisor = numbers.empty() ? 1 : numbers[0];
    return power_law(ceil_div<std::int64_t>(size->second.first, divisor), size->second.second / divisor);
  }
  if (numbers.empty()) return std::nullopt;
  const int first = static_cast<int>(numbers[0]);
  if (name == "powerlaw" && numbers.size() == 2) return power_law(first, numbers[1]);
  if (name == "even" && numbers.size() == 2) return GraphModel{Kind::kEven, first, numbers[1]};
  if (name == "hub" && numbers.size() == 1) return GraphModel{Kind::kHub, first + 1, 2 * numbers[0]};
  if (name == "grid" && numbers.size() == 1 && numbers[0] * first <= kMaxEntries) {
    return GraphModel{Kind::kGrid, first * first, 4 * numbers[0] * first, first};
  }
  return std::nullopt;
}

void generate(Backend& backend, const GraphModel& model, int* sources, int* targets) {
#ifdef FLASHGAT_WITH_CUDA
  if (backend.device() == Device::kCuda) return generate_on_device(backend, model, sources, targets);
#endif
  cpu::for_blocks(dynamic_cast<cpu::CpuBackend&>(backend), model.num_edges, 256,
                  [&](std::int64_t begin, std::int64_t end) {
                    for (std::int64_t index = begin; index < end; ++index) {
                      const Edge edge = model.edge(index);
                      sources[index] = edge.source;
                      targets[index] = edge.target;
                    }
                  });
}

}  // namespace

bool names_dataset(const std::string& spec) { return !parse_model(spec) && !is_edge_file(spec); }

std::string short_name(const std::string& spec) {
  if (parse_model(spec)) return spec;
  const std::string name = fs::path(spec).filename().string();
  return is_edge_file(spec) ? name.substr(0, name.find('.')) : name;
}

BenchGraph::BenchGraph(Backend& backend, const std::string& spec) {
  const std::optional<GraphModel> model = parse_model(spec);
  int num_nodes = 0;
  if (model) {
    num_nodes = model->num_nodes;
    sources = backend.zeros<int>(model->num_edges);
    targets = backend.zeros<int>(model->num_edges);
    generate(backend, *model, sources.data(), targets.data());
  } else {
    if (names_dataset(spec)) {
      dataset = load_dataset(spec, DataSources::from_environment());
      if (dataset->is_citation_data() && dataset->split_origin.empty()) split_like_planetoid(*dataset);
    }
    const EdgeFile file = dataset ? EdgeFile{dataset->graph.num_nodes(), dataset->graph.edges} : read_edge_file(spec);
    num_nodes = file.num_nodes;
    sources = backend.upload(file.edges.sources);
    targets = backend.upload(file.edges.targets);
  }
  edges = {sources.data(), targets.data(), static_cast<std::int64_t>(sources.size()),
           num_nodes,      num_nodes,      {.undirected = !model, .self_loops = true, .merge_duplicates = !model}};
  incoming = backend.group_by_target(edges);
  outgoing = backend.transpose(incoming.view());
}

}  // namespace flashgat::bench
