#pragma once

#include "tests/support/arrays.h"
#include "tests/support/graphs.h"

namespace flashgat::test {

/// The attention operator on a back end, set up from the reference's description of the same problem.
class AttentionRun {
 public:
  /// Fills in the graph and the edge factors of `problem`, and takes the rest as given.
  AttentionRun(Backend& backend, const HostEdges& edges, reference::Attention problem, float dropout = 0,
               EdgeRules rules = {});

  /// With random values and scores.
  static AttentionRun random(Backend& backend, Random& random, const HostEdges& edges, int num_sources, int num_targets,
                             HeadShape shape, float dropout = 0, float slope = 0.2F);

  const reference::Attention& problem() const { return problem_; }
  const Attention& arguments() const { return arguments_; }

  /// Stores the values in another precision, by way of the scoring operation.
  void store_as(Precision precision);

  Values infer();
  Values forward();

  struct Gradients {
    Values values, source_scores, target_scores;
  };
  Gradients backward(const Values& output_gradients);

  /// Arguments for a backward pass by any implementation, and the results that it left in them.
  AttentionGradients gradient_arguments(const Values& output_gradients);
  Gradients read(const AttentionGradients& gradients);

  void expect_reference_gradients(const Gradients& actual, const Values& output_gradients) const;
  /// Runs all three passes on random output gradients, and compares them with the reference.
  void expect_reference_results(Random& random);

 private:
  float* keep(Buffer<float> buffer) { return buffers_.emplace_back(std::move(buffer)).data(); }
  float* blank(std::size_t rows, int width) { return keep(poisoned(backend_, rows * width)); }
  Values run(Attention arguments);

  Backend& backend_;
  reference::Attention problem_;
  Buffer<RandomClock> clock_;
  std::vector<CsrBuffers> matrices_;
  std::vector<Buffer<float>> buffers_;
  Attention arguments_;
  Csr outgoing_;
};

}  // namespace flashgat::test
