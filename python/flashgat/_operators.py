"""The registered operators and their autograd.

Tracers and compilers see `torch.ops.flashgat`. Plain eager calls skip the dispatcher, whose round trips through Python
take longer than a small graph's kernels.
"""

from collections.abc import Sequence
from typing import Any, NoReturn, get_type_hints

import torch
from torch import Tensor

from . import _kernels
from ._call import OPERAND_FIELDS, OPERANDS, Call, Layout
from ._graph import snapshot

Results = tuple[Tensor, Tensor, Tensor]

_RESIDUAL = Call._fields.index("residual")


def _schema_of(fields: type) -> str:
    types = {Tensor: "Tensor", Tensor | None: "Tensor?", int: "int", bool: "bool", float: "float"}
    hints = get_type_hints(fields).items()
    return ", ".join(f"{'SymInt' if name.startswith('num_') else types[kind]} {name}" for name, kind in hints)


def is_eager(tensor: Tensor) -> bool:
    """Whether the tensor has real memory, and nothing is recording what is done with it."""
    return (
        not torch.compiler.is_compiling()
        and type(tensor) is Tensor
        and not (tensor.is_meta or torch.overrides.has_torch_function((tensor,)) or torch.jit.is_tracing())  # type: ignore[attr-defined, no-untyped-call]
    )


@torch.library.custom_op(
    "flashgat::plan", mutates_args=(), schema=f"(Tensor edge_index, bool backward, {_schema_of(Layout)}) -> Tensor"
)
def plan(edge_index: Tensor, backward: bool, *arguments: Any) -> Tensor:
    layout = Layout(*arguments)
    kept = snapshot(edge_index, edge_index)._plan(layout, backward)
    # A compiler may reuse the result's memory. A plan for the forward pass is the start of one for both.
    return kept[: layout.plan_bytes(edge_index, backward)].clone()


@plan.register_fake
def _(edge_index: Tensor, backward: bool, *arguments: Any) -> Tensor:
    return edge_index.new_empty(Layout(*arguments).plan_bytes(edge_index, backward), dtype=torch.uint8)


@torch.library.custom_op(
    "flashgat::attend", mutates_args=(), schema=f"({_schema_of(Call)}) -> (Tensor, Tensor, Tensor)"
)
def _attend(*arguments: Any) -> Results:
    return _kernels.attend(Call(*arguments), clear_saved=True)


@_attend.register_fake
def _(*arguments: Any) -> Results:
    call = Call(*arguments)
    output_shape, weight_shape, dtype, saved_bytes = call.result_layout(call.operands())
    empty = call.values.new_empty
    return empty(output_shape, dtype=dtype), empty(weight_shape, dtype=dtype), empty(saved_bytes, dtype=torch.uint8)


@torch.library.custom_op(
    "flashgat::attend_backward",
    mutates_args=(),
    schema=f"(Tensor saved, Tensor of_output, Tensor? of_weights, str wanted, {_schema_of(Call)}) -> Tensor[]",
)
def _attend_backward(
    saved: Tensor,
    output_gradient: Tensor,
    weight_gradient: Tensor | None,
    wanted: str,
    *arguments: Any,
) -> list[Tensor]:
    return _kernels.attend_backward(Call(*arguments), saved, output_gradient, weight_gradient, wanted.split())


@_attend_backward.register_fake
def _(_saved: Tensor, _output: Tensor, _weights: Tensor | None, wanted: str, *arguments: Any) -> list[Tensor]:
    operands = Call(*arguments).operands()
    return [operands[name].new_empty(operands[name].shape) for name in wanted.split()]


def _keep(ctx: Any, inputs: Sequence[Any], output: Results) -> None:
    ctx.save_for_backward(output[2], *inputs[:_RESIDUAL])
    ctx.options = inputs[_RESIDUAL + 1 :]
    ctx.set_materialize_grads(False)


def _differentiate(
    ctx: Any,
    output_gradient: Tensor | None,
    weight_gradient: Tensor | None,
    _saved: Tensor | None,
) -> tuple[Tensor | None, ...]:
    saved, *tensors = ctx.saved_tensors
    call = Call._make((*tensors, None, *ctx.options))
    if output_gradient is None:
        output_gradient = call.values.new_zeros(call.num_targets, call.output_width)
    if not call.with_weights:
        weight_gradient = None
    needed = ctx.needs_input_grad
    wanted = [name for name, need in zip(OPERANDS[:-1], needed[OPERAND_FIELDS], strict=False) if need]
    if is_eager(output_gradient) and not torch.is_grad_enabled():
        results = _kernels.attend_backward(call, saved, output_gradient, weight_gradient, wanted)
    else:
        results = _attend_backward(saved, output_gradient, weight_gradient, " ".join(wanted), *call) if wanted else []
    gradients = dict(zip(wanted, results, strict=True), residual=output_gradient if needed[_RESIDUAL] else None)
    return tuple(map(gradients.get, Call._fields))


def _refuse_second_derivative(*_: object) -> NoReturn:
    raise NotImplementedError("flashgat's layers have no second derivative")


_attend.register_autograd(_differentiate, setup_context=_keep)
_attend_backward.register_autograd(_refuse_second_derivative)


class _EagerAttend(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *arguments: Any) -> Results:
        results = _kernels.attend(Call._make(arguments))
        _keep(ctx, arguments, results)
        return results

    backward = staticmethod(_differentiate)


def attend(call: Call, eager: bool) -> tuple[Tensor, Tensor]:
    """The output, and the weights if the call asks for them."""
    output, weights, _ = _EagerAttend.apply(*call) if eager else _attend(*call)  # type: ignore[no-untyped-call]
    return output, weights
