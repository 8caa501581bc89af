"""The tables of docs/performance.md: what each one measures, and how it is shown."""

import statistics
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from measuring import Bench, Result, Results, short_name
from tables import fastest, mebibytes, milliseconds, number, ratio, table, times


@dataclass
class Inputs:
    citation: list[str]
    others: list[str]  # Small enough for the peers.
    large: list[str]
    shapes: list[str]
    node_counts: list[int]
    runs: int
    epoch_peers: list[str]
    layer_peers: list[str]
    attention_peers: list[str]

    @staticmethod
    def choose(device: str, graph_folder: Path, tiny: bool) -> "Inputs":
        on_gpu = device == "cuda"
        epoch_peers = ["pyg", "pyg-sparse", "pyg-sparse-compiled", "dgl-sparse"]
        layer_peers = ["pyg", "pyg-compiled", "dgl"]
        if on_gpu:
            epoch_peers += ["pyg-sparse-graphs", "pyg-sparse-compiled-graphs"]
            layer_peers += ["pyg-compiled-graphs"]
        peers = (epoch_peers, layer_peers, ["pyg-compiled", "pyg-compiled-graphs"] if on_gpu else [])
        if tiny:
            return Inputs([], ["grid:8"], ["arxiv/2000"], ["8x8"], [64, 128], 1, *peers)
        generated = (
            ["reddit/8", "products/8", "grid:1000", "hub:1000000"]
            if on_gpu
            else ["reddit/48", "products/48", "grid:300", "hub:100000"]
        )
        return Inputs(
            ["cora", "citeseer", "pubmed"],
            [*map(str, sorted(graph_folder.glob("*"))), "arxiv", *generated],
            ["arxiv", "reddit", "products"] if on_gpu else ["arxiv", "reddit/4", "products/4"],
            ["8x8", "1x7", "1x41", "4x32", "4x64", "3x250"],
            [1000 * 2**power for power in range(9)],
            100 if on_gpu else 2,
            *peers,
        )


def measure_epochs(bench: Bench, inputs: Inputs) -> Results:
    results = bench.ours("epoch", inputs.citation)
    for name in inputs.citation:
        results[f"train {name}"] = bench.command(name)
        results[f"runs {name}"] = bench.command(name, "--runs", inputs.runs)
    for peer in inputs.epoch_peers:
        results |= bench.peer(peer, "epoch", inputs.citation)
    return results


def show_epochs(results: Results, inputs: Inputs) -> str:
    def row(label: str, cell: Callable[[str], str]) -> list[str]:
        return [label, *map(cell, inputs.citation)]

    def time_of(case: str) -> Callable[[str], str]:
        return lambda name: milliseconds(results.get(f"epoch {name} {case}"))

    def speed_up(case: str) -> Callable[[str], str]:
        peers = [f"peer {peer}" for peer in inputs.epoch_peers]
        return lambda name: times(
            ratio(fastest(results, f"epoch {name}", peers)[1], results.get(f"epoch {name} {case}"))
        )

    def whole_run(kind: str) -> Callable[[str], str]:
        def cell(name: str) -> str:
            run = results[f"{kind} {name}"]
            return (
                run.absent
                or f"{number(run.seconds)} s for {sum(each['epochs'] for each in run.extra['runs']):,} epochs"
            )

        return cell

    def whole_run_speed_up(name: str) -> str:
        run = results[f"train {name}"]
        per_epoch = ratio(results.get(f"epoch {name} peer pyg"), run)
        return times(per_epoch and per_epoch * run.extra["epochs"])

    rows = [row(f"flashgat, `{case}`", time_of(case)) for case in ("pyg", "pyg no-prune", "paper")]
    rows += [row(peer, time_of(f"peer {peer}")) for peer in inputs.epoch_peers]
    rows += [
        row("**Fastest peer / flashgat**", speed_up("pyg")),
        row("The same with `--no-prune`", speed_up("pyg no-prune")),
        row(
            "`paper` / `pyg`",
            lambda name: times(ratio(results.get(f"epoch {name} paper"), results.get(f"epoch {name} pyg"))),
        ),
        row("`flashgat train`, start to exit", whole_run("train")),
        row("As many epochs of pyg / that", whole_run_speed_up),
        row(f"`--runs {inputs.runs}`, start to exit", whole_run("runs")),
    ]
    return table(["ms an epoch", *inputs.citation], rows)


def measure_layers(bench: Bench, inputs: Inputs) -> Results:
    graphs = inputs.citation + inputs.others
    results = bench.ours("layer", graphs, "--shape", ",".join(inputs.shapes))
    for peer in inputs.layer_peers:
        results |= bench.peer(peer, "layer", graphs, inputs.shapes)
    return results


def comparison(results: Results, inputs: Inputs, work: str, ours: str, rivals: list[str]) -> str:
    """Our time and our speed-up over the fastest rival, for each graph and shape."""
    rows, ratios = [], []
    for graph in map(short_name, inputs.citation + inputs.others):
        rows.append([graph])
        for shape in inputs.shapes:
            own = results.get(f"{work} {graph} {shape}{ours}")
            rival, result = fastest(results, f"{work} {graph} {shape}", rivals)
            speed_up = ratio(result, own)
            ratios += [speed_up] if speed_up else []
            rows[-1].append(
                milliseconds(own) + (f" ({times(speed_up)} {rival.removeprefix('peer ')})" if speed_up else "")
            )
    summary = "No peer was measured."
    if ratios:
        mean, least, most = (times(measure(ratios)) for measure in (statistics.geometric_mean, min, max))
        summary = f"Over {len(ratios)} cases the geometric mean is **{mean}**, from {least} to {most}."
    return table(["ms (speed-up, fastest peer)", *inputs.shapes], rows) + f"\n{summary}\n"


def show_layers(results: Results, inputs: Inputs) -> str:
    return comparison(results, inputs, "layer", "", [f"peer {peer}" for peer in inputs.layer_peers])


def measure_attention(bench: Bench, inputs: Inputs) -> Results:
    graphs = inputs.citation + inputs.others
    results = bench.ours("forward_backward", graphs, "--shape", ",".join(inputs.shapes), "--method", "fused,unfused")
    for peer in inputs.attention_peers:
        results |= bench.peer(peer, "forward_backward", graphs, inputs.shapes)
    return results


def show_attention(results: Results, inputs: Inputs) -> str:
    rivals = ["unfused", *(f"peer {peer}" for peer in inputs.attention_peers)]
    return comparison(results, inputs, "forward_backward", " fused", rivals)


FLOOR_SHAPES = ["1x41", "8x8", "4x32"]


def measure_floors(bench: Bench, inputs: Inputs) -> Results:
    options = ["--shape", ",".join(FLOOR_SHAPES), "--method", "fused"]
    results = bench.ours("copy", inputs.large[:1]) if inputs.citation else {}
    results |= bench.ours("plan,gather,forward,forward_backward", inputs.large, *options)
    return results | bench.ours("forward_backward", inputs.large, *options, "--precision", "bf16", tag=" bf16")


def show_floors(results: Results, inputs: Inputs) -> str:
    rows = []
    for graph in inputs.large:
        for shape in FLOOR_SHAPES:
            gather = results.get(f"gather {graph} {shape}")
            cases = [
                results.get(f"{work} {graph} {shape} fused{tag}")
                for work, tag in (("forward", ""), ("forward_backward", ""), ("forward_backward", " bf16"))
            ]
            rates = cases[1].extra if cases[1] else {}
            rows.append(
                [
                    graph,
                    shape,
                    milliseconds(gather),
                    *(f"{milliseconds(case)} ({times(ratio(case, gather))})" for case in cases),
                ]
                + [number(rates[key] / unit) if rates else "-" for key, unit in (("edges", 1e6), ("bytes", 1e9))]
            )
    header = ["Graph", "Shape", "Gather, ms", "Forward", "Forward + backward", "The same in bf16", "M edges/s", "GB/s"]
    plans = ", ".join(f"{milliseconds(results.get(f'plan {graph}'))} ms for {graph}" for graph in inputs.large)
    copy = f" A copy moves {number(results['copy'].extra['bytes'] / 1e9)} GB/s." if "copy" in results else ""
    return table(header, rows) + f"\nPlanning, with the transpose, takes {plans}.{copy}\n"


def measure_memory(bench: Bench, inputs: Inputs) -> Results:
    results = bench.ours("layer", inputs.large[:1])
    for peer in inputs.layer_peers:
        results |= bench.peer(peer, "layer", inputs.large[:1], ["8x8"], keep_memory=False)
    return results


def show_memory(results: Results, inputs: Inputs) -> str:
    case = f"layer {inputs.large[0]} 8x8"
    cells = [mebibytes(results.get(name)) for name in (case, *(f"{case} peer {peer}" for peer in inputs.layer_peers))]
    return table(["", "flashgat", *inputs.layer_peers], [["Peak MiB", *cells]])


METHODS = ["fused", "unfused", "dense", "dense-concat"]
SCALING_DEGREE = 10


def scaling_graph(nodes: int) -> str:
    return f"powerlaw:{nodes}:{SCALING_DEGREE * nodes}"


def measure_scaling(bench: Bench, inputs: Inputs) -> Results:
    """A method stops once a case takes a second, as the next would take four."""
    results: Results = {}
    for method in METHODS if bench.device == "cuda" else [name for name in METHODS if name != "unfused"]:
        for nodes in inputs.node_counts:
            case = bench.ours("forward_backward", [scaling_graph(nodes)], "--method", method)
            results |= case
            if any(result.absent or result.seconds > 1 for result in case.values()):
                break
    return results


def scaling_series(results: Results, inputs: Inputs) -> dict[str, dict[int, Result]]:
    names = {
        method: {nodes: f"forward_backward {scaling_graph(nodes)} 8x8 {method}" for nodes in inputs.node_counts}
        for method in METHODS
    }
    series = {
        method: {nodes: results[name] for nodes, name in cases.items() if name in results}
        for method, cases in names.items()
    }
    return {method: points for method, points in series.items() if points}


def show_scaling(results: Results, inputs: Inputs) -> str:
    series = scaling_series(results, inputs)

    def cell(result: Result | None) -> str:
        return "-" if result is None else result.absent or f"{milliseconds(result)} ms, {mebibytes(result)} MiB"

    return table(
        ["Nodes", *series],
        ([f"{nodes:,}", *(cell(points.get(nodes)) for points in series.values())] for nodes in inputs.node_counts),
    )


@dataclass
class Section:
    measure: Callable[[Bench, Inputs], Results]
    show: Callable[[Results, Inputs], str]


SECTIONS = {
    "epochs": Section(measure_epochs, show_epochs),
    "floors": Section(measure_floors, show_floors),
    "scaling": Section(measure_scaling, show_scaling),
    "memory": Section(measure_memory, show_memory),
    "attention": Section(measure_attention, show_attention),
    "layers": Section(measure_layers, show_layers),
}
