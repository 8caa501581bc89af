"""Planning and attention on real tensors, outside autograd."""

from collections.abc import Sequence

import torch
from torch import Tensor

from . import _device, _float64, _native
from ._call import PRECISIONS, Call, Layout

_MAX_STRIDE = 1 << 30


def edges_of(edge_index: Tensor, flipped: bool, num_sources: int, num_targets: int) -> _native.Edges:
    """A view of contiguous 32-bit or 64-bit edges, whose first row holds the targets if they are `flipped`."""
    num_edges, width, first = edge_index.shape[1], edge_index.element_size(), edge_index.data_ptr()
    rows = (first, width == 8), (first + num_edges * width, width == 8)
    return _native.Edges(rows[flipped], rows[not flipped], (), num_edges, num_sources, True, num_targets)


def plan(edge_index: Tensor, layout: Layout, backward: bool) -> Tensor:
    """Raises IndexError for a bad edge. On CUDA that takes a wait, which a capture must go without."""
    device = edge_index.device
    context, needs = _device.context_on(device), _native.MemoryNeeds()
    edges = edges_of(edge_index, layout.flipped, layout.num_sources, layout.num_targets)
    graph = _native.Graph(layout.self_loops, backward, not layout.edge_ids)
    _native.plan_needs(context, edges, graph, needs)
    size = layout.plan_bytes(edge_index, backward)
    memory = _device.empty(size, dtype=torch.uint8, device=device).zero_()
    graph.memory, graph.bytes = memory.data_ptr(), size
    _workspace = _device.lend_workspace(context, needs.workspace, device)
    _native.plan(context, edges, graph)
    if memory.is_cuda and not _device.is_capturing(device):
        _native.check(context)
    return memory


class _Binding:
    """A call in the library's terms, which keeps alive whatever that points to."""

    def __init__(self, call: Call, operands: dict[str, Tensor], saved: Tensor) -> None:
        self.device = call.values.device
        self.context = _device.context_on(self.device)
        self.held: list[Tensor] = []
        # An empty tensor has no address, but the library takes a null view for an absent one.
        self.somewhere = call.plan.data_ptr()
        self.graph = _native.Graph(
            call.self_loops,
            call.training,
            not call.edge_ids,
            self.somewhere,
            call.plan.nbytes,
            call.values.shape[0],
            call.num_targets,
            call.num_edges,
        )
        self.call = native = _native.AttentionCall(call.heads, call.channels)
        native.slope, native.average_heads, native.training = call.slope, call.average_heads, call.training
        native.saved, native.saved_bytes = saved.data_ptr(), saved.nbytes
        if call.edge_weight is not None:
            native.edge_width, native.fill, native.fill_value = call.edge_width, call.fill, call.fill_value
        if call.seed is not None:
            native.dropout, native.seed_offset = call.dropout, call.seed.data_ptr()
        inputs = native.inputs
        for name, tensor in operands.items():
            setattr(inputs, name, self.rows(tensor))

    def rows(self, tensor: Tensor) -> tuple[int, int, int]:
        if tensor.numel() == 0:
            return self.somewhere, 0, PRECISIONS[tensor.dtype]
        stride = 0
        # torch leaves some zeros and negations unwritten.
        usable = tensor.data_ptr() != 0 and not tensor.is_neg()
        if usable and not tensor.is_contiguous():
            stride = tensor.stride(0)
            usable = tensor.dim() == 2 and tensor.stride(1) == 1 and tensor.shape[1] <= stride < _MAX_STRIDE
        if not usable:
            tensor, stride = _device.empty_like(tensor).copy_(tensor), 0
            self.held.append(tensor)
        return tensor.data_ptr(), stride, PRECISIONS[tensor.dtype]

    def run(self, gradients: _native.AttentionGradients | None) -> None:
        needs = _native.MemoryNeeds()
        _native.attend_needs(self.context, self.graph, self.call, gradients, needs)
        _workspace = _device.lend_workspace(self.context, needs.workspace, self.device)
        if gradients is None:
            _native.attend(self.context, self.graph, self.call)
        else:
            _native.attend_backward(self.context, self.graph, self.call, gradients)


def attend(call: Call, clear_saved: bool = False) -> tuple[Tensor, Tensor, Tensor]:
    """The output, the weights, and what the backward pass needs. That has gaps, which `clear_saved` makes zero."""
    operands = call.operands()
    call.validate(operands)
    device = call.values.device
    output_shape, weight_shape, dtype, saved_bytes = call.result_layout(operands)
    output = _device.empty(*output_shape, dtype=dtype, device=device)
    weights = _device.empty(*weight_shape, dtype=dtype, device=device)
    saved = _device.empty(saved_bytes, dtype=torch.uint8, device=device)
    if dtype == torch.float64:
        _float64.attend(call, operands, output, weights)
        return output, weights, saved
    binding = _Binding(call, operands, saved.zero_() if clear_saved else saved)
    binding.call.output = binding.rows(output)
    if call.with_weights:
        binding.call.weights = binding.rows(weights)
    binding.run(None)
    return output, weights, saved


def attend_backward(
    call: Call, saved: Tensor, output_gradient: Tensor, weight_gradient: Tensor | None, wanted: Sequence[str]
) -> list[Tensor]:
    """The gradients of the operands that are `wanted`."""
    operands = call.operands()
    results = {name: _device.empty_like(operands[name]) for name in wanted}
    if call.values.dtype == torch.float64:
        _float64.attend_backward(call, operands, output_gradient, weight_gradient, results)
        return list(results.values())
    binding = _Binding(call, operands, saved)
    gradients = _native.AttentionGradients(binding.rows(output_gradient))
    if call.with_weights:
        binding.call.weights.data = binding.somewhere
    if weight_gradient is not None:
        gradients.weights = binding.rows(weight_gradient)
    inputs = gradients.inputs
    for name, tensor in results.items():
        setattr(inputs, name, binding.rows(tensor))
    binding.run(gradients)
    return list(results.values())
