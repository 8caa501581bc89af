#include "bench/baselines/baseline.h"
#include "bench/cases/case.h"
#include "bench/cases/sample.h"
#include "flashgat/error.h"

namespace flashgat::bench {
namespace {

using reference::as_sums;

class Fused final : public Baseline {
 public:
  Fused(Backend& backend, const Attention& args, const AttentionGradients& gradients)
      : backend_(backend), args_(args), gradients_(gradients) {}
  void forward() override { backend_.attend(args_); }
  void backward() override { backend_.attend_backward(args_, gradients_); }

 private:
  Backend& backend_;
  Attention args_;
  AttentionGradients gradients_;
};

std::unique_ptr<Baseline> make_method(const std::string& method, Compute compute, const Attention& args,
                                      const AttentionGradients& gradients, const Scoring& scoring) {
  if (method == "fused") return std::make_unique<Fused>(compute.backend, args, gradients);
#ifdef FLASHGAT_WITH_CUDA
  if (method == "unfused") return make_unfused(compute.backend, args, gradients);
#endif
  return make_dense(compute, args, gradients, method == "dense-concat" ? &scoring : nullptr);
}

/// With output gradients on the sampled targets alone, the sample determines every gradient of its nodes.
void check(Backend& backend, const BenchGraph& graph, Baseline& method, const Scoring& scoring, const Attention& args,
           const AttentionGradients& gradients, float* output_gradients) {
  const Sample sample(backend, graph);
  const HeadShape shape = args.shape;
  const std::size_t nodes = sample.num_nodes();
  const reference::Attention problem{sample.graph(),
                                     static_cast<std::size_t>(shape.heads),
                                     static_cast<std::size_t>(shape.channels),
                                     args.slope,
                                     sample.rows(scoring.projected, shape, nodes),
                                     sample.scores(args.source_scores, shape, nodes),
                                     sample.scores(args.target_scores, shape, nodes)};
  method.forward();
  require_close("the output", sample.rows(args.output, shape, sample.num_targets()),
                as_sums(reference::attend(problem)), args.precision);
  if (output_gradients == nullptr) return;

  sample.write_targets(output_gradients, shape, {problem.values.rbegin(), problem.values.rend()});
  method.backward();
  const auto expected = reference::attend_backward(problem, sample.rows(output_gradients, shape, nodes));
  require_close("the values' gradient", sample.rows(gradients.values, shape, nodes), as_sums(expected.values),
                args.precision);
  require_close("the source scores' gradient", sample.scores(gradients.source_scores, shape, nodes),
                expected.source_scores, args.precision);
  require_close("the target scores' gradient", sample.scores(gradients.target_scores, shape, nodes),
                expected.target_scores, args.precision);
}

}  // namespace

Case attention_case(const Setting& setting, const std::string& method, bool backward) {
  Backend& backend = setting.compute.backend;
  const BenchGraph& graph = setting.graph;
  const HeadShape shape = setting.shape;
  const bool fused = method == "fused";
  const Precision precision = fused ? setting.precision : Precision::kFloat32;
  const int nodes = graph.num_nodes();
  Case result{.edges = static_cast<double>(graph.num_edges()),
              .bytes = (backward ? 2 : 1) * pass_bytes(graph, shape, precision)};
  const auto table = [&](int width, bool needed = true) {
    return result.hold(backend.zeros<float>(needed ? static_cast<std::size_t>(nodes) * width : 0)).data();
  };
  const int stored_width = shape.width() * bytes_of(precision) / bytes_of(Precision::kFloat32);

  float* projected = table(shape.width());
  float* vectors = result.hold(backend.zeros<float>(std::size_t{2} * shape.width())).data();
  fill_random(backend, projected, nodes, shape);
  fill_random(backend, vectors, 2, shape, 3 / std::sqrt(static_cast<float>(shape.channels)));
  const Scoring& scoring =
      result.hold(Scoring{.shape = shape,
                          .projected = projected,
                          .source = {nodes, vectors, nullptr, table(shape.score_stride())},
                          .target = {nodes, vectors + shape.width(), nullptr, table(shape.score_stride())},
                          .precision = precision,
                          .values = table(stored_width, precision != Precision::kFloat32)});
  backend.score(scoring);

  const bool taped = fused && backward;
  float* output = table(shape.width());
  const Attention args{
      .incoming = graph.incoming.view(),
      .shape = shape,
      .precision = precision,
      .values = scoring.values != nullptr ? scoring.values : projected,
      .source_scores = scoring.source.scores,
      .target_scores = scoring.target.scores,
      .output = output,
      .tape = {output, table(shape.width(), taped), table(AttentionTape::kStatistics * shape.score_stride(), taped)}};
  // The baselines plan both passes when they are made.
  const bool differentiable = backward || !fused;
  float* output_gradients = table(shape.width(), differentiable);
  const AttentionGradients gradients{.outgoing = graph.outgoing.view(),
                                     .output = output_gradients,
                                     .heads = args.can_work_in_place() ? output_gradients : table(stored_width, taped),
                                     .values = table(shape.width(), differentiable),
                                     .source_scores = table(shape.score_stride(), differentiable),
                                     .target_scores = table(shape.score_stride(), differentiable)};
  Baseline& implementation = *result.hold(make_method(method, setting.compute, args, gradients, scoring));
  check(backend, graph, implementation, scoring, args, gradients, backward ? output_gradients : nullptr);

  if (backward) fill_random(backend, output_gradients, nodes, shape);
  result.replay(backend, [&implementation, backward] {
    implementation.forward();
    if (backward) implementation.backward();
  });
  return result;
}

}  // namespace flashgat::bench
