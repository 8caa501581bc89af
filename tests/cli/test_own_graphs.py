"""Training on tables, and scoring and explaining with the result. These run on each back end."""

import csv
import json
import math
import re

from harness import DEVICE
from tables import COUNT, EDGES, IDS, NODES, TableTest, changed, with_column


class OwnGraphs(TableTest):
    def assert_same_scores(self, actual, expected):
        self.assertEqual(actual.keys(), expected.keys())
        for node, row in expected.items():
            self.assertEqual(list(actual[node]), list(row))
            numbers = [[float(each[key]) for key in row if key != "class"] for each in (actual[node], row)]
            self.assert_close(numbers[:1], numbers[1:], 1e-5 * max(1, *numbers[1]))

    def test_scores_later_files_by_the_names_of_columns_and_classes(self):
        for options in ([], ["--undirected", "--attention", "gatv2"], ["--attention", "constant"]):
            self.train(*self.write(), "--epochs", 3, "--out", "model", *options)
            expected = self.scores("model", *self.write())
            self.assertEqual(list(expected), [f"'{node}" if node[0] == "=" else node for node in IDS])
            self.assertEqual(list(expected["007"]), ["class", "p_bad", "p_good"])
            nodes = with_column(changed([NODES[0], *NODES[:0:-1]], "town", str.upper), "extra", str)
            files = self.write([row[-1:] + row[-3::-1] for row in nodes], [row[::-1] for row in EDGES])
            self.assert_same_scores(self.scores("model", *files), expected)
            self.assert_same_scores(self.scores("model", *files, "--batch-size", 25), expected)

        files = self.write(changed(NODES, "town", lambda town: town.replace("York", "Rome")))
        told = self.succeed("predict", "model", *files, "--out", "scores.csv", "--device", DEVICE).stderr
        self.assertIn("column 'town' of nodes.csv has values that the model has no feature for, in 20 rows", told)
        for data, phrase in (
            (self.write([row[:2] + row[3:] for row in NODES]), "no column 'share', which the model takes"),
            (["demo"], "trained on tables"),
        ):
            self.assert_fails(["predict", "model", *data, "--out", "scores.csv"], phrase)

    def test_predicts_several_labels_and_numbers_in_their_units(self):
        nodes = with_column(
            with_column(NODES, "far", lambda node: ["no", "yes"][node % 3 == 2]),
            "price",
            lambda node: 1000.5 + node % 3 * 100,
        )
        result = self.train(*self.write(nodes), "--label", "member,far", "--epochs", 15, "--lr", 0.05, "--out", "model")
        self.assertEqual(
            (result["task"], [each["name"] for each in result["per_class"]]), ("multilabel", ["member", "far"])
        )
        self.assertGreater(result["test_f1"], 0.9)
        scores = self.scores("model", *self.write(nodes))["n7"]
        self.assertEqual({name: round(float(value)) for name, value in scores.items()}, {"p_member": 1, "p_far": 0})

        result = self.train(*self.write(nodes), "--label", "price", "--epochs", 15, "--lr", 0.03, "--out", "model")
        errors = [
            float(row["predicted_price"]) - 1000.5 - node % 3 * 100
            for node, row in enumerate(self.scores("model", *self.write(nodes)).values())
        ]
        tested = self.arrays(*self.write(nodes), "--label", "price")["test_mask"]
        rmse = math.sqrt(sum(error**2 for error, counts in zip(errors, tested, strict=True) if counts) / sum(tested))
        self.assertAlmostEqual(result["test_rmse"], rmse, delta=0.01)
        self.assertLess(rmse, 50)

    def test_scores_despite_columns_that_it_does_not_need_and_notes_drift(self):
        nodes = with_column(
            with_column(NODES, "fold", lambda node: ["train", "val", "test"][node // 20]), "split", lambda _: "test"
        )
        trained = self.train(*self.write(nodes), "--split", "fold", "--epochs", 3, "--out", "model")
        for rows, options, phrase in (
            (nodes, [], f"ROC-AUC {trained['test_roc_auc']:.3f} (split: column 'fold')"),
            (changed(nodes, "fold", lambda _: "score"), ["--ignore", "gone"], "the labels are not used"),
            (
                changed(nodes, "member", lambda _: "5000"),
                [],
                "numbers where the training had only yes and no, in 60 rows",
            ),
            (changed(nodes, "town", lambda _: ""), [], "only blanks"),
        ):
            told = self.succeed(
                "predict", "model", *self.write(rows), *options, "--out", "scores.csv", "--device", DEVICE
            )
            self.assertIn(phrase, told.stderr)
        self.assert_refused([*self.write(nodes), "--init", "model", "--ignore", "town"], "which the model takes")

    def test_further_training_keeps_the_model_unless_it_does_better(self):
        for metric in ("loss", "f1"):
            options = [*self.write(), "--label", "member", "--stop-on", metric]
            trained = self.model_bytes(*options, "--epochs", 20, "--lr", 0.05)
            self.assertEqual(
                self.model_bytes(*options, "--init", "model.safetensors", "--lr", 50, "--epochs", 1), trained
            )

    def test_class_weights_move_the_predictions(self):
        def recalls(weights):
            options = ["--ignore", "size,share,town,member", "--epochs", 10, "--stop-on", "loss", "--lr", 0.05]
            return [
                each["recall"] for each in self.train(*self.write(), *options, "--class-weights", weights)["per_class"]
            ]

        self.assertEqual((recalls("bad=1000")[0], recalls("good=1000")[1]), (1, 1))

    def test_trains_on_batches_of_graphs_and_tests_on_others(self):
        nodes = [
            ["site", "id", "x", "label"],
            *([graph, node, node % 2 - 0.5, node % 2] for graph in range(10) for node in range(6)),
        ]
        files = self.write(
            nodes,
            [["site", "from", "to"], *([graph, node, (node + 2) % 6] for graph in range(10) for node in range(6))],
        )
        arguments = [*files, "--graph-id", "site", "--batch-size", 2, "--epochs", 4, "--out", "model"]
        self.assertEqual(self.train(*arguments)["test_accuracy"], 1)
        self.assertEqual(self.scores("model", *files)["5"]["graph"], "9")
        self.assert_fails(
            ["explain", "model", *files, "--node", 5], "10 graphs have a node '5'; say which with --graph"
        )
        self.assertIn(
            "5: predicted class 1",
            self.succeed("explain", "model", *files, "--node", 5, "--graph", 3, "--device", DEVICE).stdout,
        )

    def test_explains_with_the_weights_of_the_whole_graph(self):
        edges = [*EDGES, [IDS[2], IDS[1], "9.5"], [IDS[2], IDS[1], "2000"], [IDS[1], IDS[1], "1"]]
        for options in ([], ["--undirected"]):
            files = self.write(NODES, edges)
            self.train(*files, "--epochs", 3, "--out", "model", *options)
            scores = self.scores("model", *files, "--attention", "weights.csv")[IDS[1]]
            with (self.folder / "weights.csv").open(newline="") as file:
                rows = [row for row in csv.DictReader(file) if row["target"] == IDS[1]]
            explain = ["explain", "model", *files, "--node", IDS[1], "--device", DEVICE]
            (node,) = json.loads(self.succeed(*explain, "--json", "--top", COUNT).stdout)["nodes"]
            self.assertAlmostEqual(node["outputs"]["bad"], float(scores["p_bad"]), delta=1e-5)
            for layer, entry in enumerate(node["layers"], 1):
                for head, neighbours in enumerate(entry["heads"], 1):
                    weights = [each["weight"] for each in neighbours]
                    expected = [
                        sum(
                            float(row[f"layer{layer}_head{head}"])
                            for row in rows
                            if row["source"].lstrip("'") == each["id"]
                        )
                        for each in neighbours
                    ]
                    self.assert_close([weights, [sum(weights)]], [expected, [1]], 1e-5)
                    self.assertEqual(weights, sorted(weights, reverse=True))
            told = self.succeed(*explain, "--top", COUNT).stdout
            self.assertRegex(
                told,
                re.escape(f"%  {IDS[2]}  (labelled good; 2 edges; the strongest on line 18")
                + r"(2, amount 9.5|3, amount 2000)\)",
            )
        self.assert_fails(
            ["explain", "model", *files, "--node", 7], "there is no node '7'; ids are text, such as '007'"
        )
