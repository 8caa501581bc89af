"""The published data sets, and the results of the original implementations, on the device under test."""

import csv
import json

from harness import SHARED, CommandTest

DATA = ["--data-dir", SHARED / "data"]
GOLDEN = SHARED / "golden"


class RealData(CommandTest):
    def test_reads_each_data_set_and_trains_on_it(self):
        for name, expected in (
            ("cora", [2708, 10556, 1433, 7]),
            ("citeseer", [3327, 9104, 3703, 6]),
            ("pubmed", [19717, 88648, 500, 3]),
        ):
            result = self.train(name, *DATA, "--epochs", 8)
            self.assertEqual([result[key] for key in ("nodes", "edges", "features", "classes")], expected)
            self.assertGreater(result["test_accuracy"], 1.2 / result["classes"])

    def test_scores_the_official_model(self):
        for options in ([], ["--no-prune"]):
            result = self.train("cora", *DATA, "--init", GOLDEN / "official_cora.safetensors", "--epochs", 0, *options)
            self.assertEqual(result["test_accuracy"], 0.844)

    def test_follows_pygat_step_by_step(self):
        options = ["--recipe", "pygat", "--init", GOLDEN / "pygat_initial.safetensors", "--dropout", 0, "--epochs", 20]
        self.train(SHARED / "data" / "linqs" / "cora.tgz", *options, "--log", "log.csv")
        ours, theirs = (
            list(csv.DictReader(path.read_text().splitlines()))
            for path in (self.folder / "log.csv", GOLDEN / "pygat_steps.csv")
        )
        for our_epoch, their_epoch in zip(ours, theirs, strict=True):
            for column, value in their_epoch.items():
                self.assertAlmostEqual(float(our_epoch[column]), float(value), delta=1e-4, msg=our_epoch)

    def test_refuses_a_model_for_other_data(self):
        self.assert_refused(
            ["citeseer", *DATA, "--init", GOLDEN / "official_cora.safetensors"], "1433 features", "3703"
        )

    def test_reads_the_other_formats(self):
        for path, expected in (
            ("npz/amazon_electronics_computers.npz", [13752, 491722, 767, 10]),
            ("npz/cora_ml.npz", [2995, 16316, 2879, 7]),
            ("npz/chameleon_filtered.npz", [890, 17708, 2325, 5]),
            ("npz/minesweeper.npz", [10000, 78804, 7, 2]),
        ):
            result = json.loads(self.succeed("inspect", SHARED / "data" / path, "--json").stdout)
            self.assertEqual([result[key] for key in ("nodes", "edges", "features", "classes")], expected)
