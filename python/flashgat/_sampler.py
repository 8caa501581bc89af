"""The command's neighbour sampler, for training loops of one's own."""

import ctypes
import operator
import threading
import weakref
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from . import _device, _native
from ._graph import checked_edges

_CPU = torch.device("cpu")


class Block(NamedTuple):
    """One layer's edges, between rows of its input. Its targets are the first `num_targets` of those rows."""

    edge_index: Tensor
    edge_ids: Tensor  # Columns of the graph's own edge_index, to look edge features up by.
    num_targets: int


class Sample(NamedTuple):
    nodes: Tensor  # Of each row of the first layer's input. They start with those that were asked for.
    blocks: list[Block]  # From the first layer to the last.


class NeighbourSampler:
    """Holds a copy of the graph in host memory. Its samples are on the CPU, and threads may share it."""

    def __init__(self, edge_index: Tensor, num_nodes: int) -> None:
        edges = checked_edges(edge_index).to(_CPU, torch.int64).contiguous()
        self._graph = ctypes.c_void_p()
        self._lock = threading.Lock()
        _native.sampler_create(_device.context_on(_CPU), edges.data_ptr(), edges.shape[1], num_nodes, self._graph)
        weakref.finalize(self, _native.sampler_destroy, self._graph.value)

    def sample(self, nodes: Tensor, fanouts: Sequence[int], seed: int | None = None) -> Sample:
        """What `len(fanouts)` layers need to compute `nodes`, which are distinct.

        A node that is first reached after h hops keeps at most `fanouts[h]` of its incoming edges, or all for -1, and
        a loop besides if it has one. Without a `seed`, one is drawn from torch's generator.
        """
        if nodes.dim() != 1 or nodes.dtype not in (torch.int64, torch.int32) or len(nodes.unique()) != len(nodes):
            raise ValueError("the nodes must be one row of distinct int64 or int32 indices")
        if not fanouts or any(not -1 <= operator.index(fanout) < 2**31 for fanout in fanouts):
            raise ValueError(f"each layer needs a fan-out of at least 0, or -1 for all; these are {list(fanouts)}")
        nodes = nodes.to(_CPU, torch.int64).contiguous()
        seed = int(torch.randint(2**62, (), device=_CPU)) if seed is None else seed
        arrays: list[Tensor] = []

        def receive(address: int | None, count: int) -> None:
            values = torch.empty(count, dtype=torch.int32, device=_CPU)
            ctypes.memmove(values.data_ptr(), address or 0, values.nbytes)
            arrays.append(values.long())

        limits = (ctypes.c_int32 * len(fanouts))(*fanouts)
        with self._lock:
            _native.sample(
                self._graph, nodes.data_ptr(), len(nodes), limits, len(limits), seed, _native.Receiver(receive)
            )
        rows, reached, offsets, sources, ids = arrays
        edge_index = torch.stack([sources, torch.repeat_interleave(offsets.diff())])
        sizes = [(count, int(offsets[count])) for count in reversed(reached.tolist()[:-1])]
        return Sample(rows, [Block(edge_index[:, :edges], ids[:edges], count) for count, edges in sizes])
