import ctypes
import json
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn

from . import _kernels, _native
from ._layers import Entry, describe
from ._stack import Stack, trace_stack

_TOLERANCE = 1e-4


def export(model: nn.Module, path: str | os.PathLike[str], class_names: Sequence[str] = ()) -> None:
    """Writes a model file for the C++ library and for `flashgat predict`.

    The model is a stack of GATConv and GATv2Conv layers, ours or PyG's, with linear layers, norms, ELU and ReLU. It is
    called as `model(x, edge_index)`, with `edge_attr` if it has edge features, or as `model(data)`. A final softmax is
    left out, so the file gives logits.

    The file must match the model to 1e-4 on a random graph. If not, this raises ValueError and `path` is left alone.
    """
    model = getattr(model, "_orig_mod", model)  # Within torch.compile's wrapper.
    if isinstance(model, nn.DataParallel | nn.parallel.DistributedDataParallel):
        return export(model.module, path, class_names)
    if isinstance(class_names, str):
        raise TypeError("class_names must be a list of names, not one string")
    if any(map(nn.parameter.is_lazy, model.parameters())):
        raise ValueError("the model has lazy parameters, which are not made until it is first called")
    target, check = Path(path).resolve(), trace_stack(model)
    with tempfile.TemporaryDirectory(dir=target.parent.resolve(strict=True)) as folder:
        draft = Path(folder, target.name)
        _write(check, class_names, draft)
        error = float((_predict(draft, check) - check.logits).norm() / check.logits.norm().clamp(min=1e-30))
        if not error <= _TOLERANCE:
            raise ValueError(
                f"the file's logits would differ from the model's by {error:.2g} of their size. "
                "Does a layer do more than its class does?"
            )
        draft.replace(target)


def _write(stack: Stack, class_names: Sequence[str], path: Path) -> None:
    loops = {bool(step.layer.add_self_loops) for step in stack.steps if hasattr(step.layer, "add_self_loops")}
    if len(loops) != 1:
        raise ValueError("a model file needs attention layers, which must agree on add_self_loops")
    entries: list[Entry] = []
    prefixes: list[bytes] = []
    tensors: dict[bytes, Tensor] = {}
    for step in stack.steps:
        entry, own = describe(step.layer, entries[-1] if entries else {"concat": False}, step.has_edge_features)
        entries.append(entry | {"activation": step.activation})
        # A module may run more than once.
        prefixes.append(f"{step.name} (layer {len(entries)}) ".encode())
        tensors |= {prefixes[-1] + key.encode(): own[key].detach().to("cpu", torch.float32).contiguous() for key in own}
    architecture = {
        "inputs": stack.sample.x.shape[1],
        "negative_slope": 0.2,
        "self_loops": loops.pop(),
        "unit_rows": False,
        "layers": entries,
    }
    named = [
        _native.NamedTensor(name, (ctypes.c_int64 * tensor.dim())(*tensor.shape), tensor.dim(), tensor.data_ptr())
        for name, tensor in tensors.items()
    ]
    try:
        _native.save_model(
            os.fsencode(path),
            json.dumps(architecture).encode(),
            json.dumps(list(map(str, class_names))).encode(),
            (ctypes.c_char_p * len(prefixes))(*prefixes),
            len(prefixes),
            (_native.NamedTensor * len(named))(*named),
            len(named),
        )
    except RuntimeError as error:
        raise ValueError(f"cannot export the model: {error}") from None


def _predict(path: Path, stack: Stack) -> Tensor:
    x, edge_index, edge_attr = stack.sample
    logits = torch.empty_like(stack.logits, memory_format=torch.contiguous_format)
    edges = _kernels.edges_of(edge_index, False, len(x), 0)
    edges.bipartite = False
    prediction = _native.Prediction(edges, (x.data_ptr(),), (logits.data_ptr(),))
    if edge_attr is not None and any(step.has_edge_features for step in stack.steps):
        prediction.edge_features.data = edge_attr.data_ptr()
    context, model = _native.Context(), ctypes.c_void_p()
    _native.model_load(context, os.fsencode(path), 0, model)
    try:
        _native.predict(context, model, prediction)
    finally:
        _native.model_destroy(model)
    return logits
