"""The sizes of plans and of saved state, as formulas that torch.compile can evaluate on symbolic counts.

The library gives the size for any concrete counts. It grows with each count no faster than it does at the start, so a
few probes give a linear bound.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

from . import _native

_PROBE = 1 << 16
# Tables are rounded up to 256 bytes, and a block holds fewer than 16.
_ROUNDING = 16 * 256
_PRESENT = 64  # Any aligned address: asking for a size reads no memory.


class Bound(NamedTuple):
    fixed: int
    per_sources: int  # These are for each _PROBE of them.
    per_targets: int
    per_edges: int

    def bytes(self, num_sources: int, num_targets: int, num_edges: int) -> int:
        growth = self.per_sources * num_sources + self.per_targets * num_targets + self.per_edges * num_edges
        return self.fixed + growth // _PROBE


def _probe(size: Callable[[int, int, int], int]) -> Bound:
    """Added loops are charged to the targets."""
    empty, square = size(0, 0, 0), size(_PROBE, _PROBE, 0)
    per_sources = size(2 * _PROBE, _PROBE, 0) - square
    # An empty table still takes its 256 bytes, which would hide that much of the growth.
    per_targets = square - empty - per_sources + _ROUNDING
    per_edges = size(_PROBE, _PROBE, 2 * _PROBE) - size(_PROBE, _PROBE, _PROBE)
    return Bound(empty + _ROUNDING, per_sources, per_targets, per_edges)


@functools.cache
def _context(cuda_index: int | None) -> _native.Context:
    """Only ever asked for sizes, which any thread may do, and during a capture too."""
    return _native.Context(cuda_index)


@functools.cache
def plan_bound(cuda_index: int | None, self_loops: bool, edge_ids: bool, backward: bool) -> Bound:
    context, needs = _context(cuda_index), _native.MemoryNeeds()

    def size(num_sources: int, num_targets: int, num_edges: int) -> int:
        edges = _native.Edges(num_edges=num_edges, num_nodes=num_sources, bipartite=True, num_targets=num_targets)
        _native.plan_needs(context, edges, _native.Graph(self_loops, backward, not edge_ids), needs)
        return int(needs.kept)

    return _probe(size)


@functools.cache
def saved_bound(
    operands: tuple[str, ...], heads: int, channels: int, edge_width: int, self_loops: bool, with_weights: bool
) -> Bound:
    """For a training call that has those operands. Every device saves the same."""
    context, needs = _context(None), _native.MemoryNeeds()
    call = _native.AttentionCall(heads, channels, output=(_PRESENT,), edge_width=edge_width, training=True)
    call.weights.data = _PRESENT if with_weights else None
    for name in operands:
        setattr(call.inputs, name, (_PRESENT,))

    def size(num_sources: int, num_targets: int, num_edges: int) -> int:
        graph = _native.Graph(self_loops, True, False, None, 0, num_sources, num_targets, num_edges)
        _native.attend_needs(context, graph, call, None, needs)
        return int(needs.kept)

    return _probe(size)
