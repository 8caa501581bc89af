"""Finds out what a model does, by running it and watching what goes into each layer and what comes out."""

import inspect
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from ._layers import edge_width, find_layers, input_width

Steps = dict[str, Callable[[Tensor], Tensor]]
_ACTIVATIONS: Steps = {"none": lambda rows: rows, "elu": functional.elu, "relu": functional.relu}
_NODES, _EDGES = 200, 1000


class Sample(NamedTuple):
    x: Tensor
    edge_index: Tensor
    edge_attr: Tensor | None


class Stack(NamedTuple):
    """Layers in the order that they ran, each with its name and the activation after it, and the sample's logits."""

    layers: list[tuple[nn.Module, str, str]]
    sample: Sample
    logits: Tensor


class _FirstLayerError(Exception):
    """Ends a run as soon as it is known which layer comes first."""


def _draw_sample(width: int, edge_inputs: int, seed: int) -> Sample:
    options: dict[str, Any] = {"generator": torch.Generator().manual_seed(seed), "device": "cpu"}
    return Sample(
        torch.randn(_NODES, width, dtype=torch.float32, **options),
        torch.randint(_NODES, (2, _EDGES), **options),
        torch.randn(_EDGES, edge_inputs, dtype=torch.float32, **options) if edge_inputs else None,
    )


def _run(model: nn.Module, sample: Sample) -> Any:
    """In evaluation mode, in float32 and on the CPU, leaving the model as it was."""
    x, edge_index, edge_attr = (None if tensor is None else tensor.clone() for tensor in sample)
    parameters = inspect.signature(model.forward).parameters
    arguments: tuple[object, ...] = (x, edge_index)
    keywords = {}
    if len(parameters) == 1 and next(iter(parameters.values())).kind != inspect.Parameter.VAR_POSITIONAL:
        arguments = (SimpleNamespace(x=x, edge_index=edge_index, edge_attr=edge_attr, batch=None, num_nodes=_NODES),)
    elif edge_attr is not None and "edge_attr" in parameters:
        keywords["edge_attr"] = edge_attr
    elif edge_attr is not None:
        arguments += (edge_attr,)
    state = {
        name: tensor.detach().to("cpu", torch.float32 if tensor.is_floating_point() else None)
        for name, tensor in (*model.named_parameters(), *model.named_buffers())
    }
    modes = {module: module.training for module in model.modules()}
    try:
        with torch.no_grad(), torch.autocast("cpu", enabled=False):
            return torch.func.functional_call(model.eval(), state, arguments, keywords)
    finally:
        for module, mode in modes.items():
            module.training = mode


def _watch(model: nn.Module, sample: Sample, before: Callable[..., None], after: Callable[..., None]) -> Any:
    layers = find_layers(model)
    hooks = [layer.register_forward_pre_hook(before, with_kwargs=True) for layer in layers]
    hooks += [layer.register_forward_hook(after) for layer in layers]
    try:
        return _run(model, sample)
    finally:
        for hook in hooks:
            hook.remove()


def _first_layer(model: nn.Module, edge_inputs: int) -> nn.Module:
    def stop(layer: nn.Module, *_: object) -> None:
        raise _FirstLayerError(layer)

    try:
        _watch(model, _draw_sample(1, edge_inputs, 0), stop, stop)
    except _FirstLayerError as found:
        return found.args[0]  # type: ignore[no-any-return]
    raise ValueError("the model calls no attention layer")


def _step_between(rows: Tensor, result: object, steps: Steps) -> str | None:
    if not isinstance(result, Tensor) or result.shape != rows.shape:
        return None
    tolerance = 1e-6 * float(rows.abs().max())
    return next((name for name, step in steps.items() if torch.allclose(step(rows), result, 1e-5, tolerance)), None)


def trace_stack(model: nn.Module, seed: int) -> Stack:
    """Raises ValueError, naming the place, where the model is more than a stack of layers and activations."""
    names = find_layers(model)
    edge_inputs = max(map(edge_width, names), default=0)
    sample = _draw_sample(input_width(_first_layer(model, edge_inputs)), edge_inputs, seed)
    layers: list[nn.Module] = []
    outputs: list[Tensor] = []
    activations: list[str] = []

    def before(layer: nn.Module, arguments: tuple[object, ...], keywords: dict[str, object]) -> None:
        rows = arguments[0] if arguments else keywords.get("x")
        if not layers and _step_between(sample.x, rows, _ACTIVATIONS) != "none":
            raise ValueError(f"the model changes x before {names[layer]}, its first layer")
        if layers:
            activation = _step_between(outputs[-1], rows, _ACTIVATIONS)
            if activation is None:
                raise ValueError(f"between {names[layers[-1]]} and {names[layer]} is something other than ELU or ReLU")
            activations.append(activation)
        layers.append(layer)

    def after(layer: nn.Module, _arguments: object, result: Any) -> None:
        outputs.append((result[0] if isinstance(result, tuple) else result).clone())
        if not outputs[-1].isfinite().all():
            raise ValueError(f"{names[layer]} gives NaN or infinity")

    result = _watch(model, sample, before, after)
    endings: Steps = {"logits": lambda rows: rows, "log": lambda rows: rows.log_softmax(1)}
    endings["probabilities"] = lambda rows: rows.softmax(1)
    for name, activate in _ACTIVATIONS.items():
        logits = activate(outputs[-1])
        if _step_between(logits, result, endings) is not None:
            steps = zip(layers, [*activations, name], strict=True)
            return Stack([(layer, names[layer], activation) for layer, activation in steps], sample, logits)
    raise ValueError(f"after {names[layers[-1]]}, the last layer, is something other than ELU, ReLU or a softmax")
