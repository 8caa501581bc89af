"""Checks the machine code in a library: no spills, no float atomics, and rows gathered 16 bytes at a time."""

import re
import subprocess
import sys

# kLoadsInFlight row loads, each of which must be a 16-byte one.
MIN_WIDE_LOADS = 4


def faults(name: str, code: str) -> list[str]:
    found = []
    if re.search(r"\b(LDL|STL)\b", code):
        found.append("spills registers or uses local memory")
    if re.search(r"\b(RED|ATOM)G?\.\S*\.B?F(16|32|64)", code):
        found.append("uses float atomics")
    gathers_rows = "reduce_rows_kernel" in name and "EdgeReduction" not in name  # That one takes a float a lane.
    if gathers_rows and len(re.findall(r"\bLDG\.E\S*\.128\.CONSTANT", code)) < MIN_WIDE_LOADS:
        found.append("does not gather with 16-byte loads")
    return [f"{name} {fault}" for fault in found]


def main() -> int:
    listing = subprocess.run(["cuobjdump", "-sass", sys.argv[1]], capture_output=True, text=True, check=True).stdout
    kernels = [part.split("\n", 1) for part in listing.split("Function : ")[1:]]
    # CUB tunes its own kernels' registers.
    ours = [(name, code) for name, code in kernels if not name.startswith("_ZN3cub")]
    problems = [fault for name, code in ours for fault in faults(name, code)]
    gathers = sum("reduce_rows_kernel" in name for name, _ in ours)
    architectures = ", ".join(sorted(set(re.findall(r"code for (sm_\w+)", listing))))
    print(*problems, f"{len(ours)} kernels ({gathers} gathers) for {architectures}: {len(problems)} faults", sep="\n")
    return 1 if problems or not gathers else 0


if __name__ == "__main__":
    sys.exit(main())
