"""Fused graph attention for PyTorch: drop-in replacements for PyG's GATConv and GATv2Conv."""

from ._export import export
from ._gat import GATConv
from ._gatv2 import GATv2Conv
from ._graph import Graph
from ._sampler import Block, NeighbourSampler, Sample

__all__ = ["Block", "GATConv", "GATv2Conv", "Graph", "NeighbourSampler", "Sample", "export"]
