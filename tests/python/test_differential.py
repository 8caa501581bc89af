"""Random combinations of options, shapes and graphs, against real PyG in float64."""

import os
import random
from dataclasses import dataclass

import pytest
import torch
from support import assert_near, twins

import flashgat

CASES = int(os.environ.get("FLASHGAT_DIFFERENTIAL_CASES", "600"))
BATCH = 50


@dataclass
class Case:
    kind: str
    options: dict
    x: list  # One tensor, or a pair.
    edge_index: torch.Tensor
    edge_attr: torch.Tensor | None
    form: str
    size: tuple | None
    with_weights: bool


def draw_edges(draw, counts):
    num_edges = draw.choice([0, 1, 7, 60, 60, 300]) if all(counts) else 0
    edge_index = torch.stack([torch.randint(max(count, 1), (num_edges,)) for count in counts])
    if num_edges and draw.random() < 0.2:
        edge_index[draw.randrange(2), : num_edges * 3 // 4] = 0  # A hub.
    return edge_index


def draw_case(seed):
    draw = random.Random(seed)
    torch.manual_seed(seed)
    kind = draw.choice(["GATConv", "GATv2Conv"])
    ends = draw.choice(["same", "same", "pair", "pair", "second absent" if kind == "GATConv" else "pair"])
    form = draw.choice(["int64", "int64", "int32", "strided", "graph", "coo", "csr"])
    sparse = form in ("coo", "csr")
    counts = [draw.choice([1, 2, 9, 23, 40])] * 2
    if ends != "same":
        counts[1] = draw.choice([1, 5, 31, counts[0]])
    widths = [draw.choice([1, 3, 16])] * 2
    options = {
        "in_channels": widths[0],
        "out_channels": draw.choice([1, 3, 4, 7, 8, 16, 41]),
        "heads": draw.choice([1, 1, 2, 3, 4, 8, 9]),
        "concat": draw.random() < 0.6,
        "negative_slope": draw.choice([0.2, 0.2, 0, 1, 5, -0.5]),
        "add_self_loops": draw.random() < 0.6,
        "bias": draw.random() < 0.7,
        "residual": draw.random() < 0.3,
        "edge_dim": draw.choice([None, None, 1, 4, 9]),
    }
    if kind == "GATv2Conv":
        options["share_weights"] = draw.random() < 0.3
    if draw.random() < 0.4 and not options.get("share_weights"):
        widths[1] = widths[0] if ends == "same" else draw.choice([2, 6])
        options["in_channels"] = tuple(widths)
    # What is left out below, PyG itself fails on.
    if draw.random() < 0.2 and not sparse and counts[0] == counts[1]:
        options["flow"] = "target_to_source"
    if sparse and options["add_self_loops"]:
        options |= {"edge_dim": None, "fill_value": 1.0}
    edge_index = draw_edges(draw, counts)
    if sparse:
        edge_index = edge_index.flip(0).unique(dim=1).flip(0) if edge_index.numel() else edge_index
    edge_attr = None
    if options["edge_dim"] and draw.random() < 0.9:
        edge_attr = torch.randn(edge_index.shape[1], options["edge_dim"])
        fills = [0.0, -1.5, None, torch.randn(options["edge_dim"])]
        if counts[1] <= counts[0]:
            fills += ["mean", "mean", "add", "sum", "min", "max", "mul"]
        options["fill_value"] = draw.choice(fills)
        if options["edge_dim"] == 1 and not torch.is_tensor(options["fill_value"]) and draw.random() < 0.5:
            edge_attr = edge_attr[:, 0]
    x = [torch.randn(counts[0], widths[0])]
    if ends != "same":
        x.append(torch.randn(counts[1], widths[1]) if ends == "pair" else None)
    size = tuple(counts) if kind == "GATConv" and (ends == "second absent" or draw.random() < 0.2) else None
    return Case(kind, options, x, edge_index, edge_attr, form, size, draw.random() < 0.5)


def edges_for(case, device, is_ours):
    edge_index = case.edge_index.to(device)
    if case.form in ("coo", "csr"):
        first, second = case.size or (len(case.x[0]), len(case.x[-1]))
        values = torch.ones(edge_index.shape[1], device=device)
        matrix = torch.sparse_coo_tensor(edge_index.flip(0), values, (second, first), check_invariants=True).coalesce()
        return matrix if case.form == "coo" else matrix.to_sparse_csr()
    if not is_ours:
        return edge_index
    forms = {"int32": edge_index.int, "strided": edge_index.t().contiguous().t, "int64": edge_index.clone}
    return flashgat.Graph(edge_index) if case.form == "graph" else forms[case.form]()


def results_of(layer, case, device, dtype, is_ours):
    def given(tensor):
        if tensor is None:
            return None
        tensor = tensor.to(device, dtype)
        if is_ours and case.form == "strided":
            tensor = (
                torch.stack([tensor, tensor], -1)[..., 0] if len(tensor) % 2 else tensor.repeat_interleave(2, 0)[::2]
            )
        return tensor.detach().requires_grad_()

    x, edge_attr = list(map(given, case.x)), given(case.edge_attr)
    options = {"return_attention_weights": case.with_weights or None} | ({"size": case.size} if case.size else {})
    result = layer(x[0] if len(x) == 1 else tuple(x), edges_for(case, device, is_ours), edge_attr, **options)
    results = {"output": result}
    if case.with_weights:
        output, (edges, weights) = result
        results = {"output": output, "weights": weights}
    torch.manual_seed(1)
    sum((value * torch.randn(value.shape).to(value)).sum() for value in results.values()).backward()
    if case.with_weights and edges.layout != torch.strided:
        results["layout"] = torch.tensor(edges.layout == torch.sparse_csr)
        results["matrix"] = edges.detach().to_dense()
    elif case.with_weights:
        results["edges"] = edges
    inputs = {"first": x[0], "second": x[-1], "edge_attr": edge_attr} | dict(layer.named_parameters())
    for name, tensor in inputs.items():
        if tensor is not None:
            results[f"the gradient of {name}"] = torch.zeros_like(tensor) if tensor.grad is None else tensor.grad
    return results


@pytest.mark.parametrize("first_seed", range(0, CASES, BATCH))
def test_matches_pyg(first_seed, device):
    for seed in range(first_seed, first_seed + BATCH):
        case = draw_case(seed)
        ours, theirs = twins(case.kind, device=device, **case.options)
        expected = results_of(theirs, case, "cpu", torch.float64, is_ours=False)
        for dtype, tolerance in ((torch.float32, 1e-4), (torch.float64, 1e-10)):
            ours.zero_grad()
            actual = results_of(ours.to(dtype), case, device, dtype, is_ours=True)
            assert actual.keys() == expected.keys()
            for name, value in expected.items():
                assert_near(actual[name], value, tolerance, f"{name} in {dtype}, for seed {seed} and {case.options},")
