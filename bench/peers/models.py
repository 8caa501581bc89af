"""The peers' own layers, and the `pyg` recipe built on them. Each library is imported only if it is asked for."""

import torch
from inputs import Graph, Task
from torch import Tensor, nn
from torch.nn import functional

DROPOUT = 0.6


class Attention(nn.Module):  # type: ignore[misc]
    """One GATConv of `library`. With no `inputs` it has no projection, and takes rows that are projected already."""

    def __init__(self, library: str, inputs: int | None, heads: int, channels: int, dropout: float = 0) -> None:
        super().__init__()
        self.library = library
        if library == "pyg":
            from torch_geometric.nn import GATConv

            self.conv = GATConv(inputs or 1, channels, heads, dropout=dropout, add_self_loops=False)
        else:
            from dgl.nn import GATConv

            self.conv = GATConv(inputs or 1, channels, heads, attn_drop=dropout, allow_zero_in_degree=True)
        if inputs is None:
            setattr(self.conv, "lin" if library == "pyg" else "fc", nn.Identity())

    def forward(self, rows: Tensor, structure: object) -> Tensor:
        return self.conv(rows, structure) if self.library == "pyg" else self.conv(structure, rows).flatten(1)


def structure_for(library: str, graph: Graph) -> object:
    """The graph as that library runs fastest on it, with every format built beforehand."""
    if library == "pyg":
        return graph.edge_index
    import dgl

    structure = dgl.graph(tuple(graph.edge_index), num_nodes=graph.num_nodes, idtype=torch.int32)
    structure.create_formats_()
    return structure


class Classifier(nn.Module):  # type: ignore[misc]
    """8 heads of 8, then one output head. With `sparse_input`, dropout and the projection see only the non-zeros."""

    def __init__(self, library: str, task: Task, sparse_input: bool) -> None:
        super().__init__()
        self.task = task
        self.bag = (
            nn.EmbeddingBag(task.num_features, 64, mode="sum", include_last_offset=True) if sparse_input else None
        )
        if self.bag is not None:
            nn.init.xavier_uniform_(self.bag.weight)
        self.hidden = Attention(library, None if sparse_input else task.num_features, 8, 8, DROPOUT)
        self.output = Attention(library, 64, 1, task.num_classes, DROPOUT)

    def forward(self, structure: object) -> Tensor:
        def drop(values: Tensor) -> Tensor:
            return functional.dropout(values, DROPOUT, self.training)

        task = self.task
        rows = drop(task.dense) if self.bag is None else self.bag(task.columns, task.offsets, drop(task.values))
        return self.output(drop(functional.elu(self.hidden(rows, structure))), structure)
