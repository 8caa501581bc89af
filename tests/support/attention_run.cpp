#include "tests/support/attention_run.h"

namespace flashgat::test {

AttentionRun::AttentionRun(Backend& backend, const HostEdges& edges, reference::Attention problem, float dropout,
                           EdgeRules rules)
    : backend_(backend), problem_(std::move(problem)) {
  const RandomClock now{.seed = 0x123456789ABCDEF, .step = 17};
  const HeadShape shape{static_cast<int>(problem_.heads), static_cast<int>(problem_.channels)};
  const int sources = static_cast<int>(problem_.source_scores.size()) / shape.heads;
  const int targets = static_cast<int>(problem_.target_scores.size()) / shape.heads;
  clock_ = backend.upload(std::vector{now});
  const Csr incoming = matrices_.emplace_back(plan_graph(backend, edges, sources, targets, rules)).view();
  outgoing_ = matrices_.emplace_back(backend.transpose(incoming)).view();
  arguments_ = {.incoming = incoming,
                .shape = shape,
                .slope = static_cast<float>(problem_.slope),
                .dropout = Dropout::with_rate(dropout, clock_.data(), 5),
                .values = keep(upload_padded(backend, problem_.values, Padding::rows(shape))),
                .source_scores = keep(upload_padded(backend, problem_.source_scores, Padding::scores(shape))),
                .target_scores = keep(upload_padded(backend, problem_.target_scores, Padding::scores(shape))),
                .output = blank(targets, shape.width()),
                .tape = {blank(targets, shape.width()), blank(targets, shape.width()),
                         blank(targets, AttentionTape::kStatistics * shape.score_stride())}};

  problem_.graph = reference_graph(backend, incoming);
  for (int edge = 0; edge < incoming.num_entries && dropout > 0; ++edge) {
    for (int head = 0; head < shape.heads; ++head)
      problem_.edge_factors.push_back(dropout_factor(arguments_.dropout, now, edge, head));
  }
}

AttentionRun AttentionRun::random(Backend& backend, Random& random, const HostEdges& edges, int num_sources,
                                  int num_targets, HeadShape shape, float dropout, float slope) {
  const std::size_t heads = shape.heads;
  return {backend,
          edges,
          {.heads = heads,
           .channels = static_cast<std::size_t>(shape.channels),
           .slope = slope,
           .values = random_values(random, num_sources * heads * shape.channels),
           .source_scores = random_values(random, num_sources * heads, 3),
           .target_scores = random_values(random, num_targets * heads, 3)},
          dropout};
}

void AttentionRun::store_as(Precision precision) {
  const HeadShape shape = arguments_.shape;
  const int sources = arguments_.incoming.num_columns;
  const auto* values = static_cast<const float*>(arguments_.values);
  const ScoreSide unused{sources, values, nullptr, blank(sources, shape.score_stride())};
  const Scoring scoring{shape, values, unused, unused, {}, precision, blank(sources, shape.width() / 2)};
  backend_.score(scoring);
  arguments_.precision = precision;
  arguments_.values = scoring.values;
}

Values AttentionRun::run(Attention arguments) {
  backend_.attend(arguments);
  return read_rows(backend_, arguments.output, arguments.incoming.num_rows, arguments.shape);
}

Values AttentionRun::infer() {
  Attention arguments = arguments_;
  arguments.tape = {};
  arguments.output = blank(arguments.incoming.num_rows, arguments.shape.width());
  return run(arguments);
}

Values AttentionRun::forward() { return run(arguments_); }

AttentionGradients AttentionRun::gradient_arguments(const Values& output_gradients) {
  const HeadShape shape = arguments_.shape;
  const std::size_t sources = problem_.graph.num_sources;
  const std::size_t targets = problem_.graph.num_targets;
  return {.outgoing = outgoing_,
          .output = keep(upload_padded(backend_, output_gradients, Padding::rows(shape))),
          .heads = blank(targets, shape.width()),
          .values = blank(sources, shape.width()),
          .source_scores = blank(sources, shape.score_stride()),
          .target_scores = blank(targets, shape.score_stride())};
}

AttentionRun::Gradients AttentionRun::read(const AttentionGradients& gradients) {
  const HeadShape shape = arguments_.shape;
  const reference::Graph& graph = problem_.graph;
  const auto scores = [&](const float* table, std::size_t rows) {
    return unpadded(backend_.read(table, rows * shape.score_stride()), Padding::scores(shape));
  };
  return {read_rows(backend_, gradients.values, graph.num_sources, shape),
          scores(gradients.source_scores, graph.num_sources), scores(gradients.target_scores, graph.num_targets)};
}

AttentionRun::Gradients AttentionRun::backward(const Values& output_gradients) {
  const AttentionGradients gradients = gradient_arguments(output_gradients);
  backend_.attend_backward(arguments_, gradients);
  return read(gradients);
}

void AttentionRun::expect_reference_gradients(const Gradients& actual, const Values& output_gradients) const {
  const reference::AttentionGradients expected = reference::attend_backward(problem_, output_gradients);
  EXPECT_TRUE(close(actual.values, expected.values));
  EXPECT_TRUE(close(actual.source_scores, expected.source_scores));
  EXPECT_TRUE(close(actual.target_scores, expected.target_scores));
}

void AttentionRun::expect_reference_results(Random& random) {
  const Values expected = reference::attend(problem_);
  EXPECT_TRUE(close(infer(), expected));
  EXPECT_TRUE(close(forward(), expected));
  const Values output_gradients = random_values(random, expected.size());
  expect_reference_gradients(backward(output_gradients), output_gradients);
}

}  // namespace flashgat::test
