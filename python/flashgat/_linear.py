"""Projections that are initialised as PyG's are, draw for draw."""

import math

import torch
from torch import Tensor, nn
from torch.nn.modules.lazy import LazyModuleMixin


def glorot(tensor: Tensor | None) -> None:
    if tensor is not None:
        bound = math.sqrt(6 / (tensor.shape[-2] + tensor.shape[-1]))
        nn.init.uniform_(tensor, -bound, bound)


class Linear(nn.Linear):
    def reset_parameters(self) -> None:
        if isinstance(self.weight, nn.UninitializedParameter) or self.weight.numel() == 0:
            return
        glorot(self.weight)
        if self.bias is not None:
            bound = 1 / math.sqrt(self.weight.shape[1])
            nn.init.uniform_(self.bias, -bound, bound)


class LazyLinear(LazyModuleMixin, Linear):
    """Only the weight is lazy, so that state dicts load either way before the first call too."""

    cls_to_become = Linear

    def __init__(self, outputs: int, bias: bool) -> None:
        super().__init__(0, outputs, bias)
        self.weight = nn.UninitializedParameter()
        if bias:
            nn.init.zeros_(self.bias)

    @torch.no_grad()
    def initialize_parameters(self, rows: Tensor) -> None:
        if isinstance(self.weight, nn.UninitializedParameter):
            self.weight.materialize((self.out_features, rows.shape[-1]))
            self.reset_parameters()
        self.in_features = self.weight.shape[1]


def linear(inputs: int, outputs: int, bias: bool = False) -> Linear:
    return Linear(inputs, outputs, bias) if inputs > 0 else LazyLinear(outputs, bias)
