"""Projections that are initialised as PyG's are, draw for draw."""

import math

import torch
from torch import Tensor, nn
from torch.nn.modules.lazy import LazyModuleMixin


def glorot(tensor: Tensor | None) -> None:
    if tensor is not None:
        bound = math.sqrt(6 / (tensor.shape[-2] + tensor.shape[-1]))
        nn.init.uniform_(tensor, -bound, bound)


class Linear(nn.Module):
    """Like PyG's, it is no nn.Linear, so code that initialises all of those passes it over."""

    def __init__(self, in_channels: int, out_channels: int, bias: bool) -> None:
        super().__init__()
        self.in_channels, self.out_channels = in_channels, out_channels
        self.weight = (
            nn.Parameter(torch.empty(out_channels, in_channels)) if in_channels > 0 else nn.UninitializedParameter()
        )
        self.bias = nn.Parameter(torch.zeros(out_channels)) if bias else None
        self.reset_parameters()

    def reset_parameters(self) -> None:
        if nn.parameter.is_lazy(self.weight):
            return
        glorot(self.weight)
        if self.bias is not None:
            bound = 1 / math.sqrt(self.weight.shape[1])
            nn.init.uniform_(self.bias, -bound, bound)

    def forward(self, rows: Tensor) -> Tensor:
        return nn.functional.linear(rows, self.weight, self.bias)


class LazyLinear(LazyModuleMixin, Linear):
    cls_to_become = Linear

    def initialize_parameters(self, rows: Tensor) -> None:
        if isinstance(self.weight, nn.UninitializedParameter):
            self.weight.materialize((self.out_channels, rows.shape[-1]))
            self.reset_parameters()
        self.in_channels = self.weight.shape[1]


def linear(inputs: int, outputs: int, bias: bool = False) -> Linear:
    return (Linear if inputs > 0 else LazyLinear)(inputs, outputs, bias)


def is_linear(module: nn.Module) -> bool:
    """Ours, torch's or PyG's, which need not be installed."""
    return isinstance(module, (Linear, nn.Linear)) or any(base.__name__ == "Linear" for base in type(module).__mro__)
