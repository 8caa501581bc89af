#pragma once

#include <cstdint>
#include <deque>
#include <future>
#include <vector>

#include "host/train/recipe.h"

namespace flashgat {

/// The steps of an epoch that is cut into batches of nodes or of graphs. A batch is a function of the seed and the
/// step alone, so batches are made ahead on other threads, and a resumed run meets the same ones.
class Batches {
 public:
  /// The graph and the recipe must outlive it.
  Batches(const PreparedGraph& graph, const Recipe& recipe, int threads = 1);

  int per_epoch() const { return per_epoch_; }
  Neighbourhood field(Sampler& sampler, RandomClock now) { return field_of(sampler, outputs(now), now); }
  /// Also starts on the batches that follow.
  HostPass take(RandomClock now);

 private:
  struct Pending {
    RandomClock when;
    std::future<HostPass> pass;
  };

  std::vector<int> outputs(RandomClock now);
  Neighbourhood field_of(Sampler& sampler, const std::vector<int>& nodes, RandomClock now) const;

  const PreparedGraph& graph_;
  const Recipe& recipe_;
  HostCsr units_;  // The training nodes of each graph, or each by itself.
  int per_epoch_;
  std::size_t ahead_;
  std::vector<int> order_;
  std::pair<std::uint64_t, std::int64_t> ordered_for_{0, -1};  // A seed and an epoch.
  std::deque<Sampler> samplers_;
  std::deque<Pending> pending_;  // Last, so that its threads end first.
};

}  // namespace flashgat
