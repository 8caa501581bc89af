"""Times each variant of the benchmark program (see bench/Variants.cmake) against the one that is built by default."""

import argparse
import time
from pathlib import Path

from measuring import Bench, Results
from tables import milliseconds, ratio, table


def measure(bench: Bench, program: str, tiny: bool) -> Results:
    graphs, shapes = (["arxiv/2000"], "8x8") if tiny else (["arxiv", "reddit/4", "products/4"], "1x7,8x8,4x32")
    options = ["--shape", shapes, "--method", "fused"]
    results = bench.ours("forward_backward", graphs, *options, program=program)
    results |= bench.ours("forward_backward", graphs[:1], *options, "--precision", "bf16", program=program, tag=" bf16")
    return results | bench.ours("epoch", [] if tiny else ["cora", "pubmed"], program=program)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=Path, required=True)
    parser.add_argument("--results", type=Path, required=True)
    parser.add_argument("--seconds", type=float, default=0.15)
    parser.add_argument("--minutes", type=float, default=4.5)
    parser.add_argument("--tiny", action="store_true")
    options = parser.parse_args()
    options.results.mkdir(parents=True, exist_ok=True)
    bench = Bench(
        options.programs, "cuda", 0, options.seconds, options.results, {}, time.monotonic() + 60 * options.minutes
    )
    machine = bench.machine()

    default = measure(bench, "flashgat_bench", options.tiny)
    rows = {case: [case, milliseconds(result)] for case, result in default.items()}
    header = ["Case", "Default, ms"]
    text = ""
    for program in sorted(options.programs.glob("flashgat_bench-*")):
        results = measure(bench, program.name, options.tiny)
        header.append(" = ".join(program.name.split("-")[1:]))
        for case, row in rows.items():
            relative = ratio(results.get(case), default[case])
            row.append("not run" if relative is None else f"{relative:.2f}")
        text = f"On {machine}, each variant's time over the default's:\n\n{table(header, rows.values())}"
        (options.results / "tune.md").write_text(text)
    print(text or "No variant was built.")


if __name__ == "__main__":
    main()
