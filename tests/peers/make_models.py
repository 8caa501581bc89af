"""make_models.py pyg|dgl FOLDER [SEED]

Trains small models in that library. For each it writes the state dict, whose metadata has the flags that importing it
needs, and another graph with the library's float64 results on it. tests/data/imported is from seed 0.
"""

import json
import sys
from pathlib import Path

import numpy
import torch
from safetensors.torch import save_file
from torch import nn
from torch.nn import functional

FEATURES, EDGE_FEATURES, CLASSES = 6, 3, 4


def random_graph(nodes):
    """Directed, with a hub, loops and parallel edges. The last node has no edge."""
    edge_index = torch.randint(nodes - 1, (2, 4 * nodes))
    edge_index[1, :nodes] = 0
    edge_index[0, -3:] = edge_index[1, -3:]
    return torch.randn(nodes, FEATURES), edge_index, torch.randn(4 * nodes, EDGE_FEATURES)


class Stack(nn.Module):
    """Named modules, and a function that runs them."""

    def __init__(self, run, **modules):
        super().__init__()
        self.run = run
        for name, module in modules.items():
            self.add_module(name, module)

    def forward(self, x, edge_index, edge_attr):
        return self.run(self, x, edge_index, edge_attr)


def pyg_models():
    from torch_geometric import nn as geometric
    from torch_geometric.nn import GATConv, GATv2Conv

    def two_layers(model, x, edge_index, edge_attr):
        hidden, (edges, first) = model.conv1(x, edge_index, edge_attr, return_attention_weights=True)
        hidden = functional.elu(hidden)
        logits, (_, second) = model.conv2(hidden, edge_index, edge_attr, return_attention_weights=True)
        model.extras = {"embeddings": hidden, "attention": torch.cat([edges.T, first, second], 1)}
        return logits

    def without_edges(model, x, edge_index, _):
        return two_layers(model, x, edge_index, None)

    def encoded(model, x, edge_index, _):
        x = functional.elu(model.encoder(x))
        for conv, norm in zip(model.convs, model.norms, strict=True):
            x = functional.elu(norm(conv(x, edge_index)))
        return model.head(x)

    def whole(model, x, edge_index, edge_attr):
        return model.net(x, edge_index, edge_attr=edge_attr)

    edges = {"edge_dim": EDGE_FEATURES}
    yield "gat", [], Stack(without_edges, conv1=GATConv(FEATURES, 5, 3), conv2=GATConv(15, CLASSES, 2, concat=False))
    first = GATv2Conv(FEATURES, 3, 4, residual=True, **edges)
    second = GATv2Conv(12, CLASSES, 2, concat=False, share_weights=True, residual=True, **edges)
    yield "gatv2_edges_residual", [], Stack(two_layers, conv1=first, conv2=second)
    options = {"fill_value": "max", "negative_slope": 0.1, **edges}
    first, second = GATConv((FEATURES, FEATURES), 4, 2, residual=True, **options), GATConv(8, 2, 2, **options)
    yield "gat_pair_edges", ["--fill", "max", "--slope", "0.1"], Stack(two_layers, conv1=first, conv2=second)
    options = {"add_self_loops": False, "bias": False, "concat": False}
    first, second = GATv2Conv(FEATURES, 5, 2, **options), GATv2Conv(5, CLASSES, 3, **options)
    yield "gatv2_bare", ["--no-self-loops"], Stack(without_edges, conv1=first, conv2=second)
    convs = nn.ModuleList([GATConv(10, 5, 2, residual=True), GATv2Conv(10, 5, 2)])
    norms = nn.ModuleList([nn.LayerNorm(10), nn.BatchNorm1d(10)])
    yield (
        "linear_norms",
        [],
        Stack(encoded, encoder=nn.Linear(FEATURES, 10), convs=convs, norms=norms, head=nn.Linear(10, CLASSES)),
    )
    net = geometric.GAT(FEATURES, 6, 3, CLASSES, heads=2, norm="batch_norm", fill_value=0.5, **edges)
    yield "basic_batch_norm", ["--activation", "relu", "--fill", "0.5"], Stack(whole, net=net)
    net = geometric.GAT(FEATURES, 9, 2, CLASSES, heads=3, norm="layer_norm", act_first=True, v2=True, **edges)
    yield (
        "basic_graph_norm",
        ["--activation", "relu", "--activation-first", "--layer-norm", "graph"],
        Stack(whole, net=net),
    )


def dgl_models():
    import dgl
    from dgl.nn import GATConv, GATv2Conv

    def run(model, x, edge_index, _):
        graph = dgl.add_self_loop(dgl.remove_self_loop(dgl.graph(tuple(edge_index), num_nodes=len(x))))
        return model.layers[1](graph, functional.elu(model.layers[0](graph, x).flatten(1))).mean(1)

    for name, conv in (("dgl_gat", GATConv), ("dgl_gatv2", GATv2Conv)):
        layers = [conv(FEATURES, 5, 3, residual=True), conv(15, CLASSES, 2, residual=True)]
        yield name, [], Stack(run, layers=nn.ModuleList(layers))


def main():
    library, folder, *seed = sys.argv[1:]
    torch.manual_seed(int(*seed))
    for name, flags, model in {"pyg": pyg_models, "dgl": dgl_models}[library]():
        graph, labels = random_graph(100), torch.randint(CLASSES, (100,))
        adam = torch.optim.Adam(model.parameters(), 0.02)
        for _ in range(30):
            adam.zero_grad()
            functional.cross_entropy(model(*graph), labels).backward()
            adam.step()
        state = {key: tensor.clone() for key, tensor in model.state_dict().items()}
        save_file(state, Path(folder, f"{name}.safetensors"), {"flags": json.dumps(flags)})

        x, edge_index, edge_attr = random_graph(37)
        with torch.no_grad():
            results = {"logits": model.double().eval()(x.double(), edge_index, edge_attr.double())}
        results = {key: value.float() for key, value in (results | getattr(model, "extras", {})).items()}
        numpy.savez_compressed(Path(folder, name), x=x, edge_index=edge_index, edge_attr=edge_attr, **results)


if __name__ == "__main__":
    main()
