"""Time and memory against the number of nodes."""

from pathlib import Path

from measuring import Result


def plot_scaling(series: dict[str, dict[int, Result]], title: str, path: Path) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.4), layout="constrained")
    figure.suptitle(title, fontsize=10)
    time_axes, memory_axes = figure.subplots(1, 2)
    for method, points in series.items():
        measured = {nodes: result for nodes, result in points.items() if not result.absent}
        time_axes.loglog(list(measured), [1000 * result.seconds for result in measured.values()], "o-", label=method)
        memory_axes.loglog(list(measured), [result.peak_bytes / 2**20 for result in measured.values()], "o-")
    time_axes.set(xlabel="nodes", ylabel="forward + backward, ms")
    memory_axes.set(xlabel="nodes", ylabel="peak memory, MiB")
    time_axes.legend()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "flashgat"}):
        figure.savefig(path, metadata={"Date": None})
