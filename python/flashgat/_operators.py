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
from ._graph import checked_edges, snapshot

Results = tuple[Tensor, Tensor, Tensor]

_is_tracing = getattr(torch.jit, "is_tracing", bool)  # torch is removing TorchScript.
_PLAIN = (Tensor, torch.nn.Parameter)
_RESIDUAL = Call._fields.index("residual")


def _schema_of(fields: type) -> str:
    types = {Tensor: "Tensor", Tensor | None: "Tensor?", int: "int", bool: "bool", float: "float"}
    hints = get_type_hints(fields).items()
    return ", ".join(f"{'SymInt' if name.startswith('num_') else types[kind]} {name}" for name, kind in hints)


def is_eager(*arguments: object) -> bool:
    """Whether the tensors among these are ordinary ones with memory, and nothing is recording their operations."""
    if torch.compiler.is_compiling() or torch._C._len_torch_dispatch_stack():
        return False
    return all(type(each) in _PLAIN and not each.is_meta for each in arguments if isinstance(each, Tensor))


def refuse_unsupported_modes() -> None:
    if torch.compiler.is_compiling():
        return
    if torch._C._are_functorch_transforms_active():
        raise NotImplementedError("flashgat's layers do not work under torch.func's transforms")
    if _is_tracing():
        raise NotImplementedError("flashgat's layers do not work with TorchScript; use torch.export or flashgat.export")


@torch.library.custom_op(
    "flashgat::plan", mutates_args=(), schema=f"(Tensor edge_index, bool backward, {_schema_of(Layout)}) -> Tensor"
)
def plan(edge_index: Tensor, backward: bool, *arguments: Any) -> Tensor:
    layout = Layout(*arguments)
    if edge_index.is_cuda:
        # The compiler's CUDA graphs forbid an operator to keep memory, and planning on a GPU costs little.
        return _kernels.plan(checked_edges(edge_index).contiguous(), layout, backward)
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
    ctx.options, ctx.training = inputs[_RESIDUAL + 1 :], inputs[-1]
    if ctx.training:
        ctx.save_for_backward(output[2], *inputs[:_RESIDUAL])
    ctx.set_materialize_grads(False)


def _differentiate(
    ctx: Any,
    output_gradient: Tensor | None,
    weight_gradient: Tensor | None,
    _saved: Tensor | None,
) -> tuple[Tensor | None, ...]:
    if not ctx.training:
        raise RuntimeError("this call was traced with gradients off, so it kept nothing for a backward pass")
    saved, *tensors = ctx.saved_tensors
    call = Call._make((*tensors, None, *ctx.options))
    if output_gradient is None:
        output_gradient = call.values.new_zeros(call.num_targets, call.output_width)
    if not call.with_weights:
        weight_gradient = None
    needed = ctx.needs_input_grad
    wanted = [name for name, need in zip(OPERANDS[:-1], needed[OPERAND_FIELDS], strict=False) if need]
    if is_eager(output_gradient, weight_gradient, *tensors) and not torch.is_grad_enabled():
        results = _kernels.attend_backward(call, saved, output_gradient, weight_gradient, wanted)
    else:
        results = _attend_backward(saved, output_gradient, weight_gradient, " ".join(wanted), *call) if wanted else []
    gradients = dict(zip(wanted, results, strict=True), residual=output_gradient if needed[_RESIDUAL] else None)
    return tuple(map(gradients.get, Call._fields))


def _refuse_second_derivative(*_: object) -> NoReturn:
    raise NotImplementedError("flashgat's layers have no second derivative")


_attend.register_autograd(_differentiate, setup_context=_keep)
_attend_backward.register_autograd(_refuse_second_derivative)


class _Attend(torch.autograd.Function):
    """For all but the compiler. The operator alone would drop forward-mode tangents without a word."""

    @staticmethod
    def forward(ctx: Any, *arguments: Any) -> Results:
        eager = is_eager(*arguments[OPERAND_FIELDS])
        results: Results = _kernels.attend(Call._make(arguments)) if eager else _attend(*arguments)
        _keep(ctx, arguments, results)
        return results

    backward = staticmethod(_differentiate)

    @staticmethod
    def jvp(ctx: Any, *_tangents: Any) -> NoReturn:
        raise NotImplementedError("flashgat's layers have no forward-mode derivative")


def attend(call: Call) -> tuple[Tensor, Tensor]:
    """The output, and the weights if the call asks for them."""
    run: Any = _attend if torch.compiler.is_compiling() else _Attend.apply
    output, weights, _ = run(*call)
    return output, weights
