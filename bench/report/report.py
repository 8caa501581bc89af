"""Measures flashgat beside its peers, and rewrites the tables and plots of docs/performance.md."""

import argparse
import json
import math
import os
import re
import sys
import time
from pathlib import Path

from measuring import LIBRARIES, Bench, Result, Results
from plot import plot_scaling
from sections import SECTIONS, scaling_series
from workloads import Inputs

ROOT = Path(__file__).resolve().parents[2]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    add = parser.add_argument
    add("sections", nargs="*", metavar="SECTION", help=f"of {', '.join(SECTIONS)}; all if none is given")
    add("--device", choices=["cpu", "cuda"], default="cpu", help="where to measure")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)), help="for flashgat and the peers alike")
    add("--programs", type=Path, default=ROOT / "build" / "bin", help="the folder of flashgat and flashgat_bench")
    add("--data", type=Path, default=ROOT.parent / "shared" / "data", help="with graphs/, npz/, tables/ and others")
    add("--pyg-python", default=sys.executable, help="an interpreter that has PyG, and on a GPU turbo-gnn")
    add("--dgl-python", default=sys.executable, help="an interpreter that has DGL")
    add("--no-peers", action="store_true", help="measure only flashgat and its own baselines")
    add("--seconds", type=float, default=1, help="how long to time each case")
    add("--minutes", type=float, default=math.inf, help="after this, what is left is marked as not run")
    add("--tiny", action="store_true", help="rehearse on tiny inputs")
    add("--results", type=Path, default=ROOT / "build" / "report", help="where measurements and tables are kept")
    add("--no-measure", action="store_true", help="show the measurements that are in --results")
    add("--no-docs", action="store_true", help="leave docs/ alone")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"no section is called {', '.join(unknown)}")
    # Only a GPU has the unfused baseline that this section is about.
    options.sections = options.sections or [
        name for name in SECTIONS if name != "attention" or options.device == "cuda"
    ]
    return options


def replace_section(page: Path, name: str, text: str) -> None:
    pattern = re.compile(f"(<!-- {name} -->\n).*?(<!-- end -->)", re.DOTALL)
    page.write_text(pattern.sub(lambda match: match[1] + text + match[2], page.read_text(), count=1))


def main() -> None:
    options = parse_options()
    options.results.mkdir(parents=True, exist_ok=True)
    pythons = {} if options.no_peers else dict.fromkeys(LIBRARIES, options.pyg_python) | {"dgl": options.dgl_python}
    deadline = time.monotonic() + 60 * options.minutes
    bench = Bench(
        options.programs, options.device, options.threads, options.seconds, options.results, pythons, deadline
    )
    inputs = Inputs.choose(options.device, options.data, options.tiny)
    this_machine = "" if options.no_measure else bench.machine()

    for name in options.sections:
        record = options.results / f"{name}-{options.device}.json"
        if not options.no_measure:
            measured = {case: vars(result) for case, result in SECTIONS[name].measure(bench, inputs).items()}
            record.write_text(json.dumps({"machine": this_machine, "results": measured}))
        stored = json.loads(record.read_text())
        results: Results = {case: Result(**fields) for case, fields in stored["results"].items()}
        versions = sorted({result.extra["version"] for result in results.values() if "version" in result.extra})
        simulated = "ptxsim" in stored["machine"]
        heading = (
            "A rehearsal under the simulator, whose figures are not GPU times"
            if simulated
            else "On " + stored["machine"]
        )
        text = f"{'; '.join([heading, *versions])}:\n\n{SECTIONS[name].show(results, inputs)}"
        record.with_suffix(".md").write_text(text)
        print(f"## {name}\n\n{text}", flush=True)
        if options.no_docs or options.tiny or simulated:
            continue
        if name == "scaling":
            plot = f"scaling-{options.device}.svg"
            plot_scaling(scaling_series(results, inputs), stored["machine"], ROOT / "docs" / plot)
            text += f"\n![Time and memory against the number of nodes]({plot})\n"
        replace_section(ROOT / "docs" / "performance.md", f"{name} {options.device}", text)


if __name__ == "__main__":
    main()
