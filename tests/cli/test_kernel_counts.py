"""Counts of the gather kernels' work under the simulator, which hold their memory traffic and balance in place."""

import json
import os
import re
from pathlib import Path

from harness import PROGRAM, SimulatedTest

SECTOR_BYTES = 32


class KernelCounts(SimulatedTest):
    def gathers(self, graph, shape, *options):
        """The counts of the forward kernel and of the backward one."""
        arguments = ["--graph", graph, "--shape", shape, "--work", "forward_backward", "--method", "fused", *options]
        prefix = self.simulator("--stats=stats.json")["prefix"]
        result = self.run_command(
            *arguments, "--benchmark_min_time=0", program=Path(PROGRAM).with_name("flashgat_bench"), prefix=prefix
        )
        self.assertEqual(result.returncode, 0, result.stdout)
        kernels = json.loads((self.folder / "stats.json").read_text())["kernels"]
        return [
            next(k for k in kernels if re.search(f"reduce_rows_kernel<.*Attention{name}", k["name"]))
            for name in ("Forward", "Backward")
        ]

    def test_touches_little_more_than_one_row_for_each_edge(self):
        nodes, degree = 700, 100
        for shape, row_bytes, limits in (("8x8", 256, (1.25, 1.65)), ("4x32", 512, (1.25, 1.25))):
            for kernel, limit in zip(self.gathers(f"even:{nodes}:{nodes * degree}", shape), limits, strict=True):
                ratio = (
                    kernel["global_sectors"] / kernel["launches"] / (nodes * (degree + 1) * row_bytes / SECTOR_BYTES)
                )
                print(f"{shape}: {ratio:.3f} row gathers an edge")
                self.assertLessEqual(ratio, limit, kernel["name"])

    def test_keeps_its_lanes_busy_on_a_power_law(self):
        for shape in ("8x8", "4x32"):
            for kernel in self.gathers("arxiv/40", shape):
                print(f"{shape}: {kernel['mean_active_lanes']} active lanes")
                self.assertGreaterEqual(kernel["mean_active_lanes"], 24, kernel["name"])

    def test_a_hub_makes_no_warp_much_longer(self):
        # The hub has 100,000 edges here, and a million in the full checks.
        leaves = int(os.environ.get("FLASHGAT_HUB_EDGES", 100_000))
        even = self.gathers(f"even:{leaves // 100}:{leaves}", "8x8")
        for kernel, baseline in zip(self.gathers(f"hub:{leaves}", "8x8"), even, strict=True):
            ratio = kernel["longest_warp_instructions"] / baseline["longest_warp_instructions"]
            print(f"{ratio:.2f} times the longest warp of an even graph")
            self.assertLessEqual(ratio, 4, kernel["name"])
