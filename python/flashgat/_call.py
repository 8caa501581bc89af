"""The arguments of planning and of attention, and the sizes that follow from them."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from . import _sizes


class Layout(NamedTuple):
    """What a plan depends on besides its edges, whose first row holds the targets if they are `flipped`."""

    flipped: bool
    num_sources: int
    num_targets: int
    self_loops: bool
    edge_ids: bool

    def plan_bytes(self, edge_index: Tensor, backward: bool) -> int:
        cuda_index = edge_index.device.index if edge_index.is_cuda else None
        bound = _sizes.plan_bound(cuda_index, self.self_loops, self.edge_ids, backward)
        return bound.bytes(self.num_sources, self.num_targets, edge_index.shape[1])


class Call(NamedTuple):
    """The operands and options are those of include/flashgat/attention.h. A vector may have any shape."""

    plan: Tensor
    edge_index: Tensor | None  # For float64 alone, sources first.
    seed: Tensor | None

    values: Tensor
    targets: Tensor | None
    vector: Tensor | None
    source_vector: Tensor | None
    target_vector: Tensor | None
    source_bias: Tensor | None
    target_bias: Tensor | None
    edge_features: Tensor | None
    loop_features: Tensor | None
    edge_weight: Tensor | None
    edge_vector: Tensor | None
    bias: Tensor | None
    residual: Tensor | None

    num_targets: int
    num_edges: int
    heads: int
    channels: int
    self_loops: bool
    edge_ids: bool
    slope: float
    average_heads: bool
    fill: int
    fill_value: float
    dropout: float
    with_weights: bool
    training: bool

    def operands(self) -> dict[str, Tensor]:
        """Those that are present."""
        tensors: Any = self[OPERAND_FIELDS]
        return {name: tensor for name, tensor in zip(OPERANDS, tensors, strict=True) if tensor is not None}

    @property
    def edge_width(self) -> int:
        return 0 if self.edge_weight is None else self.edge_weight.shape[0]

    @property
    def num_loops(self) -> int:
        return torch.sym_min(self.values.shape[0], self.num_targets) if self.self_loops else 0

    @property
    def output_width(self) -> int:
        return self.channels if self.average_heads else self.heads * self.channels

    def result_layout(self, operands: dict[str, Tensor]) -> tuple[tuple[int, int], tuple[int, int], torch.dtype, int]:
        """The shapes of the output and the weights, their type, and the bytes that are saved for the backward pass."""
        vector = operands["source_vector" if self.vector is None else "vector"]
        dtype = torch.promote_types(self.values.dtype, vector.dtype)
        num_weights = self.num_edges + self.num_loops if self.with_weights else 0
        saved_bytes = 0
        if self.training and dtype != torch.float64:
            bound = _sizes.saved_bound(
                tuple(operands), self.heads, self.channels, int(self.edge_width), self.self_loops, self.with_weights
            )
            saved_bytes = bound.bytes(self.values.shape[0], self.num_targets, self.num_edges)
        return (self.num_targets, self.output_width), (num_weights, self.heads), dtype, saved_bytes

    def validate(self, operands: dict[str, Tensor]) -> None:
        """The library sees only pointers, so it cannot."""
        width, device, exact = self.heads * self.channels, self.values.device, self.values.dtype == torch.float64
        if self.plan.device != device:
            raise ValueError(f"the edges are on {self.plan.device}, but the features are on {device}")
        for name, tensor in operands.items():
            if tensor.device != device:
                raise ValueError(f"`{name}` is on {tensor.device}, but the features are on {device}")
            if (tensor.dtype != torch.float64) if exact else (tensor.dtype not in PRECISIONS):
                raise TypeError(f"`{name}` is {tensor.dtype}, which does not go with features of {self.values.dtype}")
            expected = self._shape_of(name, width)
            if (tensor.shape if len(expected) == 2 else (tensor.numel(),)) != expected:
                raise ValueError(f"`{name}` has the shape {list(tensor.shape)}, where {list(expected)} is needed")

    def _shape_of(self, name: str, width: int) -> tuple[int, ...]:
        match name:
            case "values":
                return self.values.shape[0], width
            case "vector" | "source_vector" | "target_vector" | "edge_vector":
                return (width,)
            case "bias":
                return (self.output_width,)
            case "targets":
                return self.num_targets, width
            case "residual":
                return self.num_targets, self.output_width
            case "edge_features":
                return self.num_edges, self.edge_width
            case "loop_features":
                return self.num_loops, self.edge_width
            case "edge_weight":
                return self.edge_width, width
            case _:
                return (self.heads,)


OPERAND_FIELDS = slice(Call._fields.index("values"), Call._fields.index("residual") + 1)
OPERANDS = Call._fields[OPERAND_FIELDS]
PRECISIONS = {torch.float32: 0, torch.bfloat16: 1, torch.float16: 2}
