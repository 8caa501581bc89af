"""Published graphs as tables."""

import csv
import random
import re

from harness import SHARED
from tables import TableTest

TABLES = SHARED / "data" / "tables"


def twitch(language):
    return ["--nodes", TABLES / f"{language}_target.csv", "--edges", TABLES / f"{language}_edges.csv"]


class RealTables(TableTest):
    def test_a_model_of_one_language_scores_the_other(self):
        result = self.train(*twitch("ENGB"), "--id", "new_id", "--label", "mature", "--out", "model")
        self.assertGreater(result["test_roc_auc"], 0.55)
        told = self.succeed("predict", "model", *twitch("RU"), "--out", "scores.csv").stderr
        self.assertGreater(float(re.search(r"ROC-AUC ([.0-9]+), on all 4,385", told)[1]), 0.5)
        self.assertEqual(
            next(csv.reader((self.folder / "scores.csv").read_text().splitlines())),
            ["id", "class", "p_False", "p_True"],
        )
        self.assert_refused([*twitch("ENGB"), "--label", "mature"], "give --id new_id")

    def test_cora_as_shuffled_tables_reaches_its_accuracy(self):
        cora = self.arrays("cora", "--data-dir", SHARED / "data", "--recipe", "general")
        parts = [
            next((part for part in ("train", "val", "test") if cora[f"{part}_mask"][node]), "") for node in range(2708)
        ]
        nodes = [
            [f"paper-{node}", *map(int, row), f"topic {cora['y'][node]}", parts[node]]
            for node, row in enumerate(cora["x"])
        ]
        edges = [
            [f"paper-{end}" for end in pair] for pair in zip(*cora["edge_index"], strict=True) if pair[0] < pair[1]
        ]
        for rows in (nodes, edges):
            random.Random(0).shuffle(rows)
        files = self.write(
            [["id", *(f"word{word}" for word in range(1433)), "label", "split"], *nodes], [["a", "b"], *edges]
        )
        for options, least in ((["--recipe", "paper"], 0.825), ([], 0.82)):
            result = self.train(*files, "--undirected", "--runs", 10, *options)
            print(options, result["test_accuracy"])
            self.assertEqual(result["edges"], 10556)
            self.assertGreater(result["test_accuracy"], least, options)
