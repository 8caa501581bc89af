"""Times one peer, or our Python package, on exported graphs, and prints a line of JSON for each case as it finishes."""

import argparse
import gc
import itertools
import json
import os
import re
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch
from inputs import Graph, Task
from models import Attention, Classifier, TwoLayers, Variant, structure_for
from torch import Tensor
from torch.nn import functional

LAYER_INPUTS = 128
MAX_WARM_UPS = 3
Step = Callable[[], object]


@dataclass
class Peer:
    """Named by its library and options, as in pyg-sparse-compiled-graphs."""

    name: str
    device: str

    @property
    def library(self) -> str:
        return self.name.split("-")[0]

    def has(self, option: str) -> bool:
        return option in self.name.split("-")

    def prepare(self, module: torch.nn.Module, many_graphs: bool) -> Callable[..., Tensor]:
        module = module.to(self.device)
        if not self.has("compiled"):
            return module
        torch.compiler.reset()
        return torch.compile(module, dynamic=many_graphs)

    def record(self, step: Step) -> Step:
        """With the option `graphs`, the whole step replays as one CUDA graph."""
        if not self.has("graphs"):
            return step
        with torch.cuda.stream(torch.cuda.Stream()):
            for _ in range(3):
                step()
        torch.cuda.synchronize()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            step()
        # The step owns what the graph points into.
        return partial(lambda _step: graph.replay(), step)


def resident_bytes(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def measure(peer: Peer, make_step: Callable[[], Step], seconds: float) -> dict[str, float]:
    """The median time after a warm-up, and how far memory rises above its level before the inputs were made."""
    on_gpu = peer.device == "cuda"
    gc.collect()
    before = torch.cuda.memory_allocated() if on_gpu else resident_bytes("VmRSS")
    step = peer.record(make_step())

    def timed() -> float:
        start = time.perf_counter()
        step()
        if on_gpu:
            torch.cuda.synchronize()
        return time.perf_counter() - start

    # A run that grows the heap pays for page faults that later ones do not.
    timed()
    for _ in range(MAX_WARM_UPS):
        resident = resident_bytes("VmRSS")
        timed()
        if resident_bytes("VmRSS") < 1.02 * resident:
            break
    if on_gpu:
        torch.cuda.reset_peak_memory_stats()
    else:
        Path("/proc/self/clear_refs").write_text("5")
    times = [timed()]
    # A median needs three runs, unless they are very slow.
    while sum(times) < seconds * (1 if len(times) >= 3 else 8):
        times.append(timed())
    peak = torch.cuda.max_memory_allocated() if on_gpu else resident_bytes("VmHWM")
    return {
        "seconds": statistics.median(times),
        "p99": sorted(times)[len(times) * 99 // 100],
        "peak_bytes": peak - before,
    }


def epoch_step(peer: Peer, folder: Path) -> Step:
    task = Task(folder, peer.device)
    structure = structure_for(peer.library, Graph.load(folder, peer.device))
    module = Classifier(peer.library, task, peer.has("sparse"))
    model = peer.prepare(module, many_graphs=False)
    fused = peer.device == "cuda" or peer.library == "pyg"  # DGL's build of torch has it for CUDA only.
    adam = torch.optim.Adam(module.parameters(), 0.005, weight_decay=5e-4, fused=fused, capturable=peer.has("graphs"))

    def step() -> object:
        module.train()
        adam.zero_grad()
        functional.cross_entropy(model(structure)[task.train], task.labels[task.train]).backward()
        adam.step()
        module.eval()
        with torch.no_grad():
            logits, labels = model(structure)[task.validation], task.labels[task.validation]
            return functional.cross_entropy(logits, labels), (logits.argmax(1) == labels).float().mean()

    return step


def latency_step(peer: Peer, shape: str, folder: Path) -> Step:
    heads, channels = map(int, shape.split("x"))
    graph = Graph.load(folder, peer.device)
    edges = graph.shuffled_without_loops()
    rows = torch.rand(graph.num_nodes, LAYER_INPUTS, device=peer.device)
    model = peer.prepare(TwoLayers(peer.library, LAYER_INPUTS, heads, channels).eval(), many_graphs=True)

    def step() -> Tensor:
        with torch.no_grad():
            return model(rows, edges)

    return step


class LayerSteps:
    """Forward and backward at one shape: of a whole layer, or of attention on rows that are projected already."""

    def __init__(self, peer: Peer, shape: str, projects: bool, variant: Variant) -> None:
        heads, channels = map(int, shape.split("x"))
        self.peer, self.width, self.projects, self.variant = peer, heads * channels, projects, variant
        self.module = Attention(peer.library, LAYER_INPUTS if projects else None, heads, channels, variant)
        self.layer = peer.prepare(self.module, many_graphs=True)

    def step(self, folder: Path) -> Step:
        device = self.peer.device
        graph = Graph.load(folder, device)
        if self.peer.name == "pyg" and device == "cpu":
            # Linux would kill the process, not refuse. Eager PyG holds four tensors of edges x width at its peak.
            needed = 4 * 4 * self.width * graph.edge_index.shape[1]
            if needed > 0.9 * os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"):
                raise MemoryError(f"about {needed / 2**30:.0f} GiB")
        structure = structure_for(self.peer.library, graph, self.peer.has("raw"))
        fresh = self.fresh_graphs(graph) if self.variant.adds_loops else None
        inputs = LAYER_INPUTS if self.projects else self.width
        rows = torch.rand(graph.num_nodes, inputs, device=device, requires_grad=not self.projects)
        gradient = torch.rand(graph.num_nodes, self.width, device=device)
        width = self.variant.edge_features
        edge_features = torch.rand(graph.edge_index.shape[1], width, device=device) if width else None

        def step() -> None:
            rows.grad = None
            self.module.zero_grad()
            torch.autograd.backward(self.layer(rows, next(fresh) if fresh else structure, edge_features), gradient)

        return step

    @staticmethod
    def fresh_graphs(graph: Graph) -> Iterator[Tensor]:
        """A new tensor each time, whose nodes are numbered differently from the one before."""
        edges = graph.shuffled_without_loops()
        renumbered = [torch.randperm(graph.num_nodes, device=edges.device)[edges] for _ in range(4)]
        return map(torch.clone, itertools.cycle(renumbered))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", help="pyg, dgl, turbo or flashgat, then any of -sparse, -compiled, -graphs and -raw")
    parser.add_argument("work", choices=["epoch", "layer", "fresh", "forward_backward", "latency"])
    parser.add_argument("graphs", nargs="+", type=Path, help="folders written by flashgat_bench --export")
    parser.add_argument("--shapes", default="8x8")
    parser.add_argument("--attention", choices=["gat", "gatv2"], default="gat")
    parser.add_argument("--edge-features", type=int, default=0)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--seconds", type=float, default=1)
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    peer = Peer(options.peer, options.device)

    for shape in [""] if options.work == "epoch" else options.shapes.split(","):
        make_step: Callable[[Path], Step]
        if options.work in ("epoch", "latency"):
            make_step = partial(latency_step, peer, shape) if shape else partial(epoch_step, peer)
        else:
            variant = Variant(options.attention, options.edge_features, adds_loops=options.work == "fresh")
            make_step = LayerSteps(peer, shape, options.work != "forward_backward", variant).step
        for folder in options.graphs:
            result: dict[str, object] = {"folder": str(folder), "shape": shape, "torch": torch.__version__}
            try:
                result |= measure(peer, partial(make_step, folder), options.seconds)
            except (MemoryError, torch.cuda.OutOfMemoryError):
                result["absent"] = "does not fit"
            print(json.dumps(result), flush=True)


if __name__ == "__main__":
    main()
