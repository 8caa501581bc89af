"""The table of the Python package's layers beside PyG's."""

from typing import NamedTuple

from measuring import Bench, Results
from tables import fastest, milliseconds, ratio, table, times
from workloads import Inputs

KINDS = {"gat": "GAT", "gatv2": "GATv2"}
OURS = {"layer": ["flashgat-raw", "flashgat"], "fresh": ["flashgat"]}


class Group(NamedTuple):
    work: str
    graphs: list[str]
    shapes: list[str]
    keep_memory: bool = True

    def tag(self, kind: str) -> str:
        return f" {kind}" if self.keep_memory else f" {kind} default-malloc"


def groups(inputs: Inputs) -> list[Group]:
    large = inputs.large[:1]
    if not inputs.citation:
        return [Group("layer", large, ["8x8"])]
    fresh = ["even:10:40", "even:500:5000", *large]
    shapes = ["8x8", "4x32"]
    return [Group("layer", large, shapes), Group("layer", large, shapes, False), Group("fresh", fresh, ["8x8"])]


def rivals(inputs: Inputs, work: str, kind: str) -> list[str]:
    """A captured graph cannot take new edges, and turbo-gnn has only GATv2, on a GPU."""
    peers = [peer for peer in inputs.layer_peers if peer.startswith("pyg")]
    captured = [peer for peer in peers if peer.endswith("graphs")]
    if work == "fresh":
        return [peer for peer in peers if peer not in captured]
    return [*peers, "turbo"] if captured and kind == "gatv2" else peers


def measure_python(bench: Bench, inputs: Inputs) -> Results:
    results: Results = {}
    for group in groups(inputs):
        for kind in KINDS:
            for peer in OURS[group.work] + rivals(inputs, group.work, kind):
                results |= bench.peer(peer, *group, options=["--attention", kind], tag=group.tag(kind))
    return results


def show_python(results: Results, inputs: Inputs) -> str:
    def row(group: Group, graph: str, shape: str, kind: str) -> list[str]:
        case, tag = f"{group.work} {graph} {shape} peer", group.tag(kind)
        rival, theirs = fastest(results, case, (peer + tag for peer in rivals(inputs, group.work, kind)))
        ours = [results.get(f"{case} {name}{tag}") for name in OURS[group.work]]
        cells = [f"{milliseconds(own)} ({times(ratio(theirs, own))})" for own in ours]
        label = graph + (", new each call" if group.work == "fresh" else "" if group.keep_memory else ", plain malloc")
        peer = f"{milliseconds(theirs)} {rival.removesuffix(tag)}".strip()
        return [label, f"{KINDS[kind]} {shape}", peer, *cells, "-"][:5]

    rows = (
        row(group, graph, shape, kind)
        for group in groups(inputs)
        for graph in group.graphs
        for kind in KINDS
        for shape in group.shapes
    )
    return table(["ms (speed-up)", "Layer", "Fastest peer", "`edge_index`", "`Graph`"], rows)
