"""What only the simulator shows: races, dependence on order, and counts of work. Counts are not times."""

import json
from random import Random

from arrays import npy, npz
from harness import SHARED, SimulatedTest

DATA = ["--data-dir", SHARED / "data"]


class Simulated(SimulatedTest):
    def counts(self, *arguments):
        self.train(*arguments, **self.simulator("--stats=stats.json"))
        return json.loads((self.folder / "stats.json").read_text())

    def test_has_no_races_and_no_dependence_on_order(self):
        for name in ("cora", "citeseer", "pubmed"):
            runs = (["--races", "--seed", 1], ["--seed", 2], [])
            models = {self.model_bytes(name, *DATA, "--epochs", 2, **self.simulator(*options)) for options in runs}
            self.assertEqual(len(models), 1, name)

    def test_an_epoch_is_one_graph_of_few_launches_and_nothing_else(self):
        for recipe in ("paper", "pyg"):
            short, long = (self.counts("cora", *DATA, "--recipe", recipe, "--epochs", epochs) for epochs in (2, 12))
            growth = {name: long["totals"][name] - count for name, count in short["totals"].items()}
            self.assertEqual(growth.pop("graph_launches"), 10)
            growth.pop("launches")
            self.assertEqual({name: count for name, count in growth.items() if count}, {})

            def own_launches(counts):
                return sum(kernel["launches"] for kernel in counts["kernels"] if "flashgat" in kernel["name"])

            self.assertIn(own_launches(long) - own_launches(short), range(10, 201))
            for kernel in long["kernels"]:
                self.assertEqual((kernel["float_atomics"], kernel["local_bytes"]), (0, 0), kernel["name"])

    def test_too_little_device_memory(self):
        for mebibytes in (1, 20):
            self.assert_refused(["cora", *DATA], "out of GPU memory", **self.simulator("--memory", mebibytes))

    def test_trains_fewer_seeds_at_once_where_memory_is_short(self):
        result = self.train("cora", *DATA, "--runs", 3, "--epochs", 1, **self.simulator("--memory", 100))
        self.assertEqual((result["side_by_side"], len(result["runs"])), (2, 3))

    def test_says_which_flags_make_a_graph_fit_and_they_do(self):
        random = Random(0)
        x = [[random.random() + node % 2 for _ in range(600)] for node in range(20)] * 300
        edges = [[random.randrange(len(x)) for _ in range(2 * len(x))] for _ in range(2)]
        members = {"x": npy(x), "edge_index": npy(edges, "<i8"), "y": npy([node % 2 for node in range(len(x))], "<i8")}
        (self.folder / "graph.npz").write_bytes(npz(**members))
        # cuBLAS's workspace takes 32 MiB, which leaves less than the features need.
        options, small = ["graph.npz", "--hidden", 2, "--split", "5/2/2", "--epochs", 1], self.simulator("--memory", 44)
        advice = self.assert_refused(options, "out of GPU memory", "It fits with --fanout", **small).split("fits with")[
            1
        ]
        sampled = self.train(*options, *advice.split(), "--out", "model", **small)["runs"][0]
        self.assertAlmostEqual(
            sampled["test_loss"],
            self.train(*options, *advice.split(), device="cpu")["runs"][0]["test_loss"],
            delta=1e-3,
        )
        told = self.succeed(
            "predict", "model", "graph.npz", "--out", "out.csv", "--device", "cuda", prefix=small["prefix"]
        ).stderr
        self.assertIn("layer by layer", told)
