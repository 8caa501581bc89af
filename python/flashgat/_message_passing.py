"""The layers' base class.

PyG's tools find graph layers by `isinstance(module, MessagePassing)`, so where PyG is installed ours are that. Whatever
needs a message for each edge, such as an explainer's mask, then runs through PyG's `propagate` with our weights.
"""

import importlib.util
from typing import TYPE_CHECKING, Any

from torch import Tensor, nn


class _WithoutPyG(nn.Module):
    def __init__(self, aggr: Any = "add", *, flow: str = "source_to_target") -> None:
        super().__init__()
        if aggr not in ("add", "sum"):
            raise ValueError(f"aggr={aggr!r} needs torch_geometric to be installed")
        if flow not in ("source_to_target", "target_to_source"):
            raise ValueError(f"flow must be 'source_to_target' or 'target_to_source', not {flow!r}")
        self.aggr, self.flow = aggr, flow

    def reset_parameters(self) -> None:
        pass

    def _needs_messages(self) -> bool:
        return False


if TYPE_CHECKING or importlib.util.find_spec("torch_geometric") is None:
    MessagePassing = _WithoutPyG
else:
    import torch_geometric.nn

    class MessagePassing(torch_geometric.nn.MessagePassing):
        def __init__(self, aggr: Any = "add", **options: Any) -> None:
            super().__init__(aggr, node_dim=0, **options)
            if self.decomposed_layers != 1:
                raise ValueError("decomposed_layers must be 1: there are no messages to split")
            steps = ("message", "aggregate", "update", "edge_update")
            changed = [step for step in steps if getattr(type(self), step) is not getattr(MessagePassing, step)]
            if "edge_update" in changed:
                raise TypeError("flashgat scores edges inside its kernels, so edge_update cannot be overridden")
            self._is_plain_sum = not changed and self.aggr in ("add", "sum")

        def message(self, x_j: Tensor, alpha: Tensor) -> Tensor:
            return alpha.unsqueeze(-1) * x_j

        def _set_jittable_templates(self, raise_on_error: bool = False) -> None:
            """PyG would generate and import source files, which only TorchScript needs."""

        def _needs_messages(self) -> bool:
            if self._edge_update_forward_pre_hooks or self._edge_update_forward_hooks:
                raise RuntimeError("flashgat scores edges inside its kernels, so hooks on edge_update cannot run")
            return bool(
                self.explain
                or not self._is_plain_sum
                or self._propagate_forward_pre_hooks
                or self._propagate_forward_hooks
                or self._message_forward_pre_hooks
                or self._message_forward_hooks
                or self._aggregate_forward_pre_hooks
                or self._aggregate_forward_hooks
            )
