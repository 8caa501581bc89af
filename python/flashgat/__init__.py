"""Fused graph attention for PyTorch: drop-in replacements for PyG's GATConv and GATv2Conv."""

from ._export import export
from ._gat import GATConv
from ._gatv2 import GATv2Conv
from ._graph import Graph

__all__ = ["GATConv", "GATv2Conv", "Graph", "export"]
