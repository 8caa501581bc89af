#pragma once

namespace flashgat {

/// Calls `visit(name, field...)` for each operand, with that field of each struct. They may be AttentionOperands of any
/// type, or the C interface's.
template <class Visit, class... Operands>
void for_each_operand(const Visit& visit, Operands&... operands) {
  visit("values", operands.values...);
  visit("targets", operands.targets...);
  visit("vector", operands.vector...);
  visit("source_vector", operands.source_vector...);
  visit("target_vector", operands.target_vector...);
  visit("source_bias", operands.source_bias...);
  visit("target_bias", operands.target_bias...);
  visit("source_scores", operands.source_scores...);
  visit("target_scores", operands.target_scores...);
  visit("edge_features", operands.edge_features...);
  visit("loop_features", operands.loop_features...);
  visit("edge_weight", operands.edge_weight...);
  visit("edge_vector", operands.edge_vector...);
  visit("residual", operands.residual...);
  visit("bias", operands.bias...);
}

}  // namespace flashgat
