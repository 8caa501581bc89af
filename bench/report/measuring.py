"""Runs our programs and the peers, and keeps each result on disk as soon as it is known."""

import json
import os
import platform
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

PEER_SCRIPT = Path(__file__).parent.parent / "peers" / "time_peer.py"
# Without these, glibc returns every large tensor to the kernel, and the peers spend much of their time on page faults.
KEEP_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**40)}
# What each is called, and the distribution that shows it to be there. Ours is taken from the build folder.
LIBRARIES = {
    "pyg": ("PyG", "torch_geometric"),
    "dgl": ("DGL", "dgl"),
    "turbo": ("turbo-gnn", "turbo-gnn"),
    "flashgat": ("", "torch"),
}


@dataclass
class Result:
    """A measurement, or the reason why there is none."""

    seconds: float = 0
    peak_bytes: float = 0
    absent: str = ""
    extra: dict[str, Any] = field(default_factory=dict)


# Named like our benchmarks: the work, the graph, and then the shape, method or peer.
Results = dict[str, Result]


def short_name(graph: str) -> str:
    return Path(graph).name.split(".")[0] if Path(graph).is_file() else graph


@dataclass
class Bench:
    programs: Path
    device: str
    threads: int
    seconds: float
    folder: Path
    pythons: dict[str, str]  # The interpreter of each library that is to be measured.
    deadline: float

    def lines(self, command: Sequence[object], environment: dict[str, str] | None = None) -> Iterator[str]:
        """The command's output, until it ends or time runs out."""
        left = self.deadline - time.monotonic()
        if left <= 0:
            return
        limited = ["timeout", f"{min(left, 1e6):.3f}", *map(str, command)]
        with subprocess.Popen(
            limited, stdout=subprocess.PIPE, text=True, env=os.environ | (environment or {})
        ) as process:
            yield from process.stdout or []

    def note(self, name: str, result: Result) -> Result:
        print(f"{name}: {result.absent or f'{1000 * result.seconds:.3f} ms'}", file=sys.stderr, flush=True)
        with (self.folder / "results.jsonl").open("a") as log:
            print(json.dumps({"name": name, "device": self.device, **vars(result)}), file=log)
        return result

    def machine(self) -> str:
        info = json.loads("".join(self.lines([self.programs / "flashgat", "info", "--json"])))
        if self.device == "cuda":
            return str(info["cuda"])
        lines = Path("/proc/cpuinfo").read_text().splitlines()
        model = next(
            (line.split(":")[1].strip() for line in lines if line.startswith("model name")), platform.machine()
        )
        return f"{model}, {info['cpu'].split(', ')[1]}, {self.threads} threads"

    def ours(
        self, work: str, graphs: Sequence[str], *options: object, program: str = "flashgat_bench", tag: str = ""
    ) -> Results:
        """Each case's median of three repetitions. Raises if a case's output is wrong."""
        results = {}
        for graph in graphs:
            command = [
                self.programs / program,
                "--device",
                self.device,
                "--threads",
                self.threads,
                "--work",
                work,
                "--graph",
                graph,
            ]
            flags = ["--benchmark_format=json", f"--benchmark_min_time={self.seconds / 3}", "--benchmark_repetitions=3"]
            try:
                rows = json.loads("".join(self.lines([*command, *options, *flags])))["benchmarks"]
            except json.JSONDecodeError:
                if time.monotonic() < self.deadline - 1:
                    raise
                break
            for row in rows:
                name = row["run_name"].removesuffix("/manual_time") + tag
                error = row.get("error_message", "")
                if error and not error.startswith("does not fit"):
                    raise RuntimeError(f"{name}: {error}")
                if error:
                    results[name] = self.note(name, Result(absent="does not fit"))
                elif row.get("aggregate_name") == "median":
                    rates = {
                        key: row[key] for key in ("edges", "bytes", "median_ms", "p99_ms", "samples") if key in row
                    }
                    results[name] = self.note(name, Result(row["real_time"] / 1000, row["peak_bytes"], extra=rates))
        return results

    def command(self, *arguments: object) -> Result:
        """`flashgat train`, from start to exit."""
        start = time.perf_counter()
        command = [self.programs / "flashgat", "train", "--json", "--device", self.device, "--threads", self.threads]
        output = "".join(self.lines([*command, *arguments]))
        result = Result(time.perf_counter() - start, extra=json.loads(output)) if output else Result(absent="not run")
        return self.note(" ".join(map(str, ["train", *arguments])), result)

    def exported(self, graph: str) -> Path:
        folder = self.folder / "graphs" / short_name(graph).replace("/", "-")
        if not folder.exists():
            list(
                self.lines(
                    [self.programs / "flashgat_bench", "--device", self.device, "--graph", graph, "--export", folder]
                )
            )
        return folder

    def peer(
        self,
        peer: str,
        work: str,
        graphs: Sequence[str],
        shapes: Sequence[str] = ("",),
        keep_memory: bool = True,
        options: Sequence[str] = (),
        tag: str = "",
    ) -> Results:
        """A case that the peer does not answer, because it is not installed, fails or runs out of time, is absent."""
        library = peer.split("-")[0]
        if library not in self.pythons:
            return {}
        python = self.pythons[library]
        title, module = LIBRARIES[library]
        # Left to choose its back end, DGL says so among the results.
        environment = {"DGLBACKEND": "pytorch"}
        if library == "flashgat":
            environment["PYTHONPATH"] = str(self.programs.parent / "python")
        probe = f"import importlib.metadata as m; print(m.version('{module}'))"
        version = subprocess.run([python, "-c", probe], capture_output=True, text=True, check=False).stdout.strip()

        def name(graph: str, shape: str) -> str:
            return " ".join(filter(None, [work, short_name(graph), shape, "peer", peer])) + tag

        results = {
            name(graph, shape): Result(absent="not run" if version else "absent")
            for graph in graphs
            for shape in shapes
        }
        folders = {str(self.exported(graph)): graph for graph in graphs} if version else {}
        settings = ["--device", self.device, "--threads", self.threads, "--seconds", self.seconds, *options]
        # A process for each shape, so that memory kept for one does not crowd out the next.
        for shape in shapes if folders else []:
            command = [python, "-B", "-W", "ignore", PEER_SCRIPT, peer, work, *folders, "--shapes", shape, *settings]
            for line in self.lines(command, environment | (KEEP_MEMORY if keep_memory else {})):
                row = json.loads(line)
                case = name(folders[row["folder"]], shape)
                extra: dict[str, object] = {"p99_ms": 1000 * row.get("p99", 0)}
                if title:
                    extra["version"] = f"{title} {version} on torch {row['torch']}"
                results[case] = self.note(
                    case, Result(row.get("seconds", 0), row.get("peak_bytes", 0), row.get("absent", ""), extra)
                )
        return results
