"""The library's contexts and memory, on torch's devices, streams, threads and allocators."""

import functools
import os
import threading

import torch
from torch import Tensor

from . import _native

_MAX_THREADS = 1024
_HUGE_BYTES = 4 << 20
_SMALL_WORKSPACE = 2 << 20


class _Contexts(threading.local):
    def __init__(self) -> None:
        self.by_place: dict[tuple[int | None, int], _native.Context] = {}

    @functools.cached_property
    def small_workspace(self) -> Tensor:
        """For the CPU, where allocating would be much of a small call's time."""
        return torch.empty(_SMALL_WORKSPACE, dtype=torch.uint8, device="cpu")


_contexts = _Contexts()
_forked = threading.Event()
_went_parallel = threading.Event()


def _leave_the_parents_threads() -> None:
    """A child has none of them, and libgomp would wait for them for ever: in our kernels, and in torch's after ours."""
    _forked.set()
    if _went_parallel.is_set():
        torch.set_num_threads(1)


os.register_at_fork(after_in_child=_leave_the_parents_threads)


def context_on(device: torch.device) -> _native.Context:
    """This thread's context for the device, on the current stream or with torch's number of threads."""
    kind = device.type
    if kind not in ("cpu", "cuda"):
        raise ValueError(f"flashgat runs on cpu and cuda, not on {kind}")
    on_cpu = kind == "cpu"
    threads = min(torch.get_num_threads(), _MAX_THREADS) if on_cpu and not _forked.is_set() else 1
    place = (None if on_cpu else device.index, threads)
    context = _contexts.by_place.get(place)
    if context is None:
        if is_capturing(device):
            raise RuntimeError("before capturing a CUDA graph, make the same calls once, any backward pass included")
        context = _contexts.by_place[place] = _native.Context(*place)
        if threads > 1:
            _went_parallel.set()
    if not on_cpu:
        _native.set_stream(context, torch.cuda.current_stream(device).cuda_stream)
    return context


def is_capturing(device: torch.device) -> bool:
    if device.type != "cuda":
        return False
    with torch.cuda.device(device):
        return torch.cuda.is_current_stream_capturing()


def _on_huge_pages(tensor: Tensor) -> Tensor:
    if tensor.nbytes >= _HUGE_BYTES and tensor.is_cpu:
        _native.prefer_huge_pages(tensor.data_ptr(), tensor.nbytes)
    return tensor


def empty(*shape: int, dtype: torch.dtype, device: torch.device) -> Tensor:
    return _on_huge_pages(torch.empty(*shape, dtype=dtype, device=device))


def empty_like(tensor: Tensor) -> Tensor:
    return _on_huge_pages(torch.empty_like(tensor, memory_format=torch.contiguous_format))


def lend_workspace(context: _native.Context, size: int, device: torch.device) -> Tensor:
    """Hold the result until the call returns. On CUDA, the allocator orders its reuse after the stream's work."""
    if size <= _SMALL_WORKSPACE and device.type == "cpu":
        workspace = _contexts.small_workspace
    else:
        workspace = empty(size + 1, dtype=torch.uint8, device=device)  # With no address, the context would allocate.
    _native.set_workspace(context, workspace.data_ptr(), size)
    return workspace
