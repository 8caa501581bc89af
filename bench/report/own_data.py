"""The tables on users' own data: the default recipe beside PyG, and whole jobs from files to scores."""

import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

from measuring import KEEP_MEMORY, PEER_SCRIPT, Bench, Result, Results
from tables import mebibytes, milliseconds, number, ratio, table, times
from workloads import Inputs

RUNS = 5
PEER_SECONDS = 30


def labelled_sets(inputs: Inputs) -> dict[str, list[object]]:
    data = inputs.data_folder
    sets: dict[str, list[object]] = {
        name: [name, "--data-dir", data] for name in (*inputs.citation, "cora-linqs", "citeseer-linqs")
    }
    sets |= {path.stem: [path] for path in sorted([*data.glob("npz/*"), *data.glob("inductive/*")])}
    for nodes in sorted(data.glob("tables/*_target.csv")):
        name = nodes.name.removesuffix("_target.csv")
        files = ["--nodes", nodes, "--edges", nodes.with_name(f"{name}_edges.csv")]
        sets[name] = [*files, "--id", "new_id", "--label", "mature"]
    return sets if inputs.citation else {"demo": ["demo"]}


def measure_sets(bench: Bench, inputs: Inputs) -> Results:
    results: Results = {}
    for name, data in labelled_sets(inputs).items():
        options, arrays = [*data, "--recipe", "general"], bench.folder / "arrays.npz"
        many, one = (bench.command(*options, "--runs", runs).extra for runs in (RUNS, 1))
        if not many or not one:
            break
        key = "test_" + one["settings"]["stop_on"].replace("-", "_")
        scores = {"scores": [run[key] for run in many["runs"]], "metric": one["settings"]["stop_on"]}
        results[name] = Result(one["epoch_ms"] / 1000, extra=scores)
        if "pyg" not in bench.pythons:
            continue
        list(bench.lines([bench.programs / "flashgat", "inspect", *options, "--arrays", arrays]))
        peer = [bench.pythons["pyg"], "-B", PEER_SCRIPT.with_name("train_peer.py"), arrays, json.dumps(one["settings"])]
        limits = ["--runs", RUNS, "--seconds", PEER_SECONDS, "--device", bench.device, "--threads", bench.threads]
        if runs := [json.loads(line) for line in bench.lines([*peer, *limits], KEEP_MEMORY)]:
            seconds = sum(run["seconds"] for run in runs) / sum(run["epochs"] for run in runs)
            results[f"{name} pyg"] = bench.note(name, Result(seconds, extra={"scores": [run["score"] for run in runs]}))
        arrays.unlink()
    return results


def show_sets(results: Results, inputs: Inputs) -> str:
    def spread(result: Result | None) -> str:
        if result is None:
            return "not run"
        scores = [100 * score for score in result.extra["scores"]]
        deviation = f" ± {statistics.stdev(scores):.1f}" if len(scores) > 1 else ""
        return f"{statistics.mean(scores):.1f}{deviation} ({len(scores)})"

    def row(name: str) -> list[str]:
        both = results[name], results.get(f"{name} pyg")
        return [name, both[0].extra["metric"], *map(spread, both), *map(milliseconds, both), times(ratio(*both[::-1]))]

    header = ["Data", "Test score, %", "flashgat (seeds)", "PyG (seeds)", "ms an epoch", "PyG's", "Speed-up"]
    return table(header, (row(name) for name in labelled_sets(inputs) if name in results))


def run_measured(bench: Bench, name: str, *arguments: object) -> Result:
    """One command from start to exit, with its peak resident memory and its JSON."""
    command = [bench.programs / "flashgat", *arguments, "--device", bench.device, "--threads", bench.threads]
    start = time.perf_counter()
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE) as process:
        output = process.stdout.read() if process.stdout else b""
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise RuntimeError(f"{name} failed")
    return bench.note(
        name, Result(time.perf_counter() - start, 1024 * usage.ru_maxrss, extra=json.loads(output or "{}"))
    )


def make_files(bench: Bench, script: str, *arguments: object) -> None:
    """In a process of its own, since a child's peak memory starts from its parent's."""
    python = bench.pythons.get("pyg", sys.executable)
    subprocess.run([python, "-B", Path(__file__).with_name(script), *map(str, arguments)], check=True)


def job_sizes(inputs: Inputs) -> list[tuple[int, int]]:
    return [(300_000, 4_000_000), (3_000_000, 40_000_000)] if inputs.citation else [(3000, 9000)]


JOB_STEPS = ["inspect", "train", "predict", "explain", "train, without the transfers"]


def measure_job(bench: Bench, inputs: Inputs) -> Results:
    results: Results = {}
    for accounts, transfers in job_sizes(inputs):
        folder = bench.folder / f"accounts-{accounts}"
        if not folder.exists():
            make_files(bench, "make_accounts.py", folder, "--accounts", accounts, "--transfers", transfers)
        nodes, model = ["--nodes", folder / "accounts.csv"], folder / "model.safetensors"
        (folder / "none.csv").write_text("sender,receiver\n")
        files, label = [*nodes, "--edges", folder / "transfers.csv"], ["--label", "is_fraud", "--json"]
        with (folder / "accounts.csv").open() as table_file:
            _, first_row = next(table_file), next(table_file)
        commands = (
            ["inspect", *files, *label],
            ["train", *files, *label, "--out", model],
            ["predict", model, *files, "--out", folder / "scores.csv"],
            ["explain", model, *files, "--node", first_row.split(",")[0], "--json"],
            ["train", *nodes, "--edges", folder / "none.csv", *label],
        )
        for step, command in zip(JOB_STEPS, commands, strict=True):
            results[f"{step} {accounts}"] = run_measured(bench, f"{step} {accounts}", *command)
    return results


def show_command(result: Result) -> str:
    text = f"{number(result.seconds)} s, {mebibytes(result)} MiB"
    if "read_seconds" in result.extra:
        return f"{text}; reading takes {number(result.extra['read_seconds'])} s"
    if "epochs" not in result.extra:
        return text
    metric = result.extra["settings"]["stop_on"]
    score = result.extra["test_" + metric.replace("-", "_")]
    return f"{text}; {result.extra['epochs']} x {number(result.extra['epoch_ms'])} ms, {metric} {score:.3f}"


def show_job(results: Results, inputs: Inputs) -> str:
    sizes = job_sizes(inputs)
    header = ["Start to exit", *(f"{accounts:,} accounts, {transfers:,} transfers" for accounts, transfers in sizes)]
    return table(
        header, ([step, *(show_command(results[f"{step} {size}"]) for size, _ in sizes)] for step in JOB_STEPS)
    )


LARGE_OPTIONS = {"Whole": [], "`--fanout 15,10`": ["--fanout", "15,10"]}


def measure_large(bench: Bench, inputs: Inputs) -> Results:
    graph, arrays = "products" if inputs.citation else "products/2000", bench.folder / "products.npz"
    if not arrays.exists():
        make_files(bench, "make_labels.py", bench.exported(graph), arrays)
    return {
        name: run_measured(bench, name, "train", arrays, "--split", "8/2/90", "--epochs", 1, "--json", *options)
        for name, options in LARGE_OPTIONS.items()
    }


def show_large(results: Results, _inputs: Inputs) -> str:
    return table(["One epoch", "Start to exit"], ([name, show_command(results[name])] for name in LARGE_OPTIONS))
