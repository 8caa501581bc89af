#include <fmt/format.h>

#include <cmath>

#include "host/api/staging.h"
#include "host/model/bound_attention.h"
#include "kernels/limits.h"
#include "kernels/operands.h"

namespace flashgat {
namespace {

void validate(const AttentionCall& call, const Graph& graph) {
  const auto& inputs = call.inputs;
  const auto has = [](ConstRows rows) { return rows.data != nullptr; };
  const auto require = [](bool holds, const char* message) {
    if (!holds) throw Error(message);
  };
  const bool is_v2 = has(inputs.vector);
  require_within_limits({call.heads, call.channels});
  require_within("the edge width", call.edge_width, 0, kMaxEdgeInputs);
  require_edge_ids(graph, call.edge_width, call.weights, call.dropout);
  require(std::isfinite(call.slope), "LeakyReLU's slope must be finite");
  require(!is_v2 || !(has(inputs.source_vector) || has(inputs.target_vector) || has(inputs.source_scores) ||
                      has(inputs.target_scores) || has(inputs.edge_vector)),
          "`vector` makes the scores GATv2's, which have no other vector and no scores of their ends");
  require(!(has(inputs.source_vector) && has(inputs.source_scores)) &&
              !(has(inputs.target_vector) && has(inputs.target_scores)),
          "an end has scores or a vector, not both");
  require((!has(inputs.source_bias) || has(inputs.source_vector)) &&
              (!has(inputs.target_bias) || has(inputs.target_vector)),
          "an end's bias needs its vector");
  require(has(inputs.targets) || !(is_v2 || has(inputs.target_vector)) || graph.num_targets <= graph.num_sources,
          "there are more targets than sources, so `targets` must be given");
  require(!has(inputs.loop_features) || graph.options.self_loops, "`loop_features` needs a graph with added loops");
  if (call.edge_width == 0) {
    require(!has(inputs.edge_features) && !has(inputs.loop_features) && !has(inputs.edge_weight) &&
                !has(inputs.edge_vector),
            "edge features need `edge_width`");
  } else if (is_v2) {
    require(has(inputs.edge_weight), "GATv2's edge features need `edge_weight`");
  } else {
    require(has(inputs.edge_weight) == has(inputs.edge_vector), "GAT needs `edge_weight` and `edge_vector` together");
    require(has(inputs.edge_weight) || call.edge_width == call.heads,
            "without `edge_weight`, there is an edge feature for each head");
  }
}

AttentionOperands<TableLayout> layouts_of(const AttentionCall& call, const PlannedGraph& graph) {
  using Layout = TableLayout;
  const HeadShape shape{call.heads, call.channels};
  const HeadShape output{call.average_heads ? 1 : call.heads, call.channels};
  const int sources = graph.block.num_sources();
  const int targets = graph.block.num_targets();
  const Layout vector = Layout::padded(1, shape);
  return {.values = Layout::padded(sources, shape),
          .targets = Layout::padded(targets, shape),
          .vector = vector,
          .source_vector = vector,
          .target_vector = vector,
          .source_bias = Layout::scores(1, shape),
          .target_bias = Layout::scores(1, shape),
          .source_scores = Layout::scores(sources, shape),
          .target_scores = Layout::scores(targets, shape),
          .edge_features = Layout::dense(graph.num_given, call.edge_width),
          .loop_features = Layout::dense(graph.num_loops, call.edge_width),
          .edge_weight = Layout::padded(call.edge_width, shape),
          .edge_vector = vector,
          .residual = Layout::padded(targets, output),
          .bias = Layout::padded(1, output)};
}

/// Both passes lay out the kept tables through this, so the backward one finds them where the forward one left them.
BoundAttention::Spec stage_inputs(Staging& staging, const AttentionCall& call, const PlannedGraph& graph,
                                  bool is_backward) {
  const HeadShape shape{call.heads, call.channels};
  BoundAttention::Spec spec{.graph = graph,
                            .shape = shape,
                            .slope = call.slope,
                            .precision = call.inputs.values.precision,
                            .edge_width = call.edge_width,
                            .fill = call.fill,
                            .fill_value = call.fill_value,
                            .dropout = staging.dropout(call.dropout, is_backward),
                            .epilogue = {.average_heads = call.average_heads},
                            .weights = staging.weights(call.weights, graph, shape, call.training, is_backward),
                            .tape = call.training ? BoundAttention::Tape::kKept : BoundAttention::Tape::kNone};
  const AttentionOperands<TableLayout> layouts = layouts_of(call, graph);
  AttentionOperands<ConstRows> plain = call.inputs;
  plain.values = plain.edge_features = {};
  for_each_operand([&](const char* name, ConstRows rows, const TableLayout& layout,
                       const float*& table) { table = staging.input(name, rows, layout).data; },
                   plain, layouts, spec.inputs);

  TableLayout stored = layouts.values;
  stored.precision = spec.precision;
  const float* values = staging.required_input("values", call.inputs.values, stored).data;
  spec.stored_values = values;
  const bool targets_read_values =
      plain.targets.data == nullptr && (plain.vector.data != nullptr || plain.target_vector.data != nullptr);
  if (spec.precision == Precision::kFloat32) {
    spec.inputs.values = values;
  } else if (plain.source_vector.data != nullptr || targets_read_values) {
    spec.inputs.values = staging.required_input("values", call.inputs.values, layouts.values).data;
  }
  if (call.edge_width != 0) {
    const auto features = staging.required_input("edge_features", call.inputs.edge_features,
                                                 TableLayout::strided(graph.num_given, call.edge_width));
    spec.inputs.edge_features = features.data;
    spec.edge_stride = features.stride;
  }
  return spec;
}

auto forward_pass(const Graph& graph, const AttentionCall& call) {
  validate(call, graph);
  return [&](const Pass& pass) {
    const PlannedGraph planned = Context::Impl::open(pass, graph);
    Staging staging(pass);
    BoundAttention::Spec spec = stage_inputs(staging, call, planned, false);
    spec.output = staging.required_output("output", call.output, layouts_of(call, planned).residual).data;
    BoundAttention attention(pass.backend, spec, pass.tables);
    if (!pass.runs) return;
    attention.score();
    attention.attend();
    staging.deliver();
  };
}

auto backward_pass(const Graph& graph, const AttentionCall& call, const AttentionCallGradients& gradients) {
  validate(call, graph);
  require_differentiable(graph, call.training);
  if (gradients.weights.data != nullptr && call.weights.data == nullptr)
    throw Error("the weights have a gradient, but the call did not ask for them");
  return [&](const Pass& pass) {
    const PlannedGraph planned = Context::Impl::open(pass, graph);
    const AttentionOperands<TableLayout> layouts = layouts_of(call, planned);
    Staging staging(pass);
    BoundAttention attention(pass.backend, stage_inputs(staging, call, planned, true), pass.tables);
    BoundAttention::Gradients wanted{
        .output = staging.required_input("the output's gradient", gradients.output, layouts.residual).data,
        .weights = staging
                       .input("the weights' gradient", gradients.weights,
                              TableLayout::scores(planned.num_ids(), {call.heads, 1}))
                       .data};
    for_each_operand(
        [&](const char* name, ConstRows input, Rows gradient, const TableLayout& layout, float*& table) {
          if (gradient.data != nullptr && input.data == nullptr)
            throw Error(fmt::format("`{}` is absent, so it has no gradient", name));
          table = staging.output(name, gradient, layout).data;
        },
        call.inputs, gradients.inputs, layouts, wanted.inputs);
    attention.bind_backward(wanted, pass.tables.scratch);
    if (!pass.runs) return;
    attention.backward();
    staging.deliver();
  };
}

}  // namespace

void attend(Context& context, const Graph& graph, const AttentionCall& call) {
  context.impl().run("flashgat attention", call.training ? &call.saved : nullptr, forward_pass(graph, call));
}

void attend_backward(Context& context, const Graph& graph, const AttentionCall& call,
                     const AttentionCallGradients& gradients) {
  context.impl().run("flashgat attention backward", &call.saved, backward_pass(graph, call, gradients));
}

MemoryNeeds attend_needs(Context& context, const Graph& graph, const AttentionCall& call) {
  return context.impl().measure(call.training, forward_pass(graph, call));
}

MemoryNeeds attend_backward_needs(Context& context, const Graph& graph, const AttentionCall& call,
                                  const AttentionCallGradients& gradients) {
  return context.impl().measure(true, backward_pass(graph, call, gradients));
}

}  // namespace flashgat
