// Generated graphs. Each edge is a function of its index, so a device makes its own, and all make the same.
#pragma once

#include <Random123/philox.h>

#include <cmath>
#include <cstdint>

#include "kernels/backend.h"

namespace flashgat::bench {

struct GraphModel {
  enum class Kind : std::uint8_t {
    kPowerLaw,  ///< Both ends are drawn with weight rank^-0.6, and ranks are scattered over the ids.
    kEven,      ///< Every target has the same number of uniformly drawn sources.
    kGrid,      ///< A square torus, with edges to the four neighbours.
    kHub,       ///< Node 0 and every other node, in both directions.
  };

  Kind kind;
  int num_nodes;
  std::int64_t num_edges;
  int step;  ///< The side of a grid. For a power law, a multiplier that is coprime to `num_nodes`.

  FLASHGAT_HOST_DEVICE Edge edge(std::int64_t index) const {
    if (kind == Kind::kHub) {
      const int leaf = static_cast<int>(index / 2) + 1;
      return index % 2 == 0 ? Edge{leaf, 0} : Edge{0, leaf};
    }
    if (kind == Kind::kGrid) {
      const int node = static_cast<int>(index / 4);
      const int move = index % 2 == 0 ? 1 : step - 1;
      const bool vertical = index % 4 < 2;
      return {(node / step + (vertical ? move : 0)) % step * step + (node % step + (vertical ? 0 : move)) % step, node};
    }
    const philox4x32_ctr_t counter{{static_cast<std::uint32_t>(index), 0, 0, 0}};
    const philox4x32_ctr_t draws = philox4x32(counter, philox4x32_key_t{});
    if (kind == Kind::kEven) return {static_cast<int>(draws.v[0] % num_nodes), static_cast<int>(index % num_nodes)};
    return {skewed_node(draws.v[0]), skewed_node(draws.v[1])};
  }

 private:
  /// Inverts the cumulative weight, which grows as rank^0.4.
  FLASHGAT_HOST_DEVICE int skewed_node(std::uint32_t draw) const {
    const double uniform = draw * 0x1p-32;
    const auto rank = static_cast<std::int64_t>(uniform * uniform * sqrt(uniform) * num_nodes);
    return static_cast<int>(rank * step % num_nodes);
  }
};

/// Writes the edges to arrays on a CUDA back end.
void generate_on_device(Backend& backend, const GraphModel& model, int* sources, int* targets);

}  // namespace flashgat::bench
