#include "bench/inputs/export.h"

#include "host/support/files.h"

namespace flashgat::bench {

void export_graph(Backend& backend, const BenchGraph& graph, const std::filesystem::path& folder) {
  std::filesystem::create_directories(folder);
  const auto write = [&]<class T>(const std::string& name, const std::vector<T>& values) {
    write_file(folder / (name + (std::is_integral_v<T> ? ".int32" : ".float32")),
               {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)});
  };
  write("offsets", backend.download(graph.incoming.offsets));
  write("sources", backend.download(graph.incoming.columns));
  if (!graph.dataset || graph.dataset->graph.features.dense) return;
  const LabelledGraph& task = graph.dataset->graph;
  write("sizes", std::vector{task.features.num_features(), task.num_classes()});
  write("feature_offsets", task.features.pattern.offsets);
  write("feature_columns", task.features.pattern.columns);
  write("feature_values", task.features.values);
  write("labels", task.labels);
  write("train", task.split.train);
  write("validation", task.split.validation);
}

}  // namespace flashgat::bench
