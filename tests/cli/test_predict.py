import csv
import math

import samples
from arrays import npy, npz, read_npy, read_npz
from harness import DEVICE, IMPORTED, CommandTest

GRAPH = IMPORTED / "gat.npz"
ARRAYS = read_npz(GRAPH)
X, EDGES = ARRAYS["x"], ARRAYS["edge_index"]


class Predict(CommandTest):
    def setUp(self):
        super().setUp()
        self.succeed("import", IMPORTED / "gat.safetensors", "--out", "model", "--classes", '=1+1,-1,say "hi",d')

    def predict(self, *arguments, model="model"):
        return self.succeed("predict", model, *arguments, "--device", DEVICE)

    def table(self, name):
        with (self.folder / name).open(newline="") as file:
            return list(csv.reader(file))

    def logits(self, **members):
        (self.folder / "graph.npz").write_bytes(npz(**members))
        self.predict("graph.npz", "--out", "logits.npy")
        return read_npy((self.folder / "logits.npy").read_bytes())

    def test_writes_classes_and_probabilities_that_stay_text(self):
        self.predict(GRAPH, "--out", "out.csv", "--embeddings", "embeddings.csv", "--attention", "attention.csv")
        header, *rows = self.table("out.csv")
        self.assertEqual(header, ["id", "class", "p_=1+1", "p_-1", 'p_say "hi"', "p_d"])
        names = ["'=1+1", "-1", 'say "hi"', "d"]
        self.assertEqual(
            [row[:2] for row in rows], [[str(i), names[row.index(max(row))]] for i, row in enumerate(ARRAYS["logits"])]
        )
        self.assertEqual({row[1] for row in rows}, set(names))
        softmax = [[math.exp(logit) / sum(map(math.exp, row)) for logit in row] for row in ARRAYS["logits"]]
        self.assert_close([list(map(float, row[2:])) for row in rows], softmax, 1e-5)
        self.assert_close(
            [list(map(float, row[1:])) for row in self.table("embeddings.csv")[1:]], ARRAYS["embeddings"], 1e-4
        )
        header, *rows = self.table("attention.csv")
        self.assertEqual((header[:3], header[-1]), (["source", "target", "layer1_head1"], "layer2_head2"))
        self.assert_close([list(map(float, row)) for row in rows], ARRAYS["attention"], 1e-5)

    def test_reads_arrays_however_numpy_saved_them(self):
        expected = self.logits(x=npy(X), edge_index=npy(EDGES, "<i8"))
        pairs = list(zip(*EDGES, strict=True))
        for members in (
            {"x": npy(X, "<f8", fortran=True), "edge_index": npy(EDGES, "<i4", fortran=True)},
            {"x": npy(X, ">f4"), "edge_index": npy(pairs, "|u1"), "y": b"a pickle, which is not read"},
            {"x": npy(X), "edge_index": npy(EDGES, "<f2")},
        ):
            self.assertEqual(self.logits(**members), expected)
        self.assertEqual(len(self.logits(x=npy(X), edge_index=npy([[], []], "<i8"))), len(X))

    def test_names_what_is_wrong_with_the_data(self):
        x, edges = npy(X), npy(EDGES, "<i8")
        (self.folder / "out.csv").write_text("precious")
        for contents, phrase in (
            (npz(features=x, edge_index=edges), 'no array \'x\'; it has ["features", "edge_index"]'),
            (
                npz(x=x, edge_index=npy([[0, 1, 5], [1, 37, 2]], "<i8")),
                "edge 1 (1 -> 37) is out of range: x has 37 rows",
            ),
            (npz(x=x, edge_index=npy([[0, 1, 5], [1, 2.5, 2]])), "edge 1 (1 -> 2.5)"),
            (npz(x=x, edge_index=npy([[0] * 3] * 3, "<i8")), "should be [2, edges]"),
            (npz(x=npy([row[:5] for row in X]), edge_index=edges), "takes 6 node features"),
            (npz(x=npy([*X[:-1], [math.nan] * 6]), edge_index=edges), "row 36 holds nan"),
            (npz(x=npy([[3e38] * 6] * 37), edge_index=edges), "logits are not finite"),
            (npz(x=x[:-4], edge_index=edges), "x.npy: its shape does not match"),
            (npz(x=x.replace(b"<f4", b"<U1"), edge_index=edges), "'<U1' is not a plain array"),
            (x, "as a tar or zip archive"),
        ):
            (self.folder / "bad.npz").write_bytes(contents)
            self.assert_fails(["predict", "model", "bad.npz", "--out", "out.csv", "--device", DEVICE], phrase)
        (self.folder / "plain.npz").write_bytes(npz(x=x, edge_index=edges))
        for arguments, phrase in (
            (
                [IMPORTED / "gatv2_edges_residual.safetensors", "plain.npz", "--out", "out.csv"],
                "3 edge features, but the data has 6 and 0",
            ),
            (["model", "plain.npz", "--out", "model"], "would overwrite the model"),
            (["model", "plain.npz", "--out", "plain.npz"], "would overwrite the data"),
            (
                ["model", "plain.npz", "--out", "out.csv", "--attention", "./out.csv"],
                "would overwrite the file of --out",
            ),
        ):
            self.assert_fails(["predict", *arguments], phrase)
        self.assertEqual((self.folder / "out.csv").read_text(), "precious")

    def test_repeats_the_test_score_of_each_kind_of_training(self):
        data = samples.write_planetoid(self.folder / "data")
        for options in (
            [],
            ["--attention", "gatv2"],
            ["--residual"],
            ["--attention", "gatv2", "--residual", "--share-weights"],
        ):
            trained = self.train(data, "--epochs", 5, "--out", "trained", *options)
            self.assertEqual(
                (trained["attention"], trained["residual"]),
                ("gatv2" if "gatv2" in options else "gat", "--residual" in options),
            )
            report = self.predict(data, "--out", "out.csv", model="trained").stderr
            self.assertIn(f"test accuracy {100 * trained['test_accuracy']:.1f}%", report)
            self.assertEqual(
                self.train(data, "--init", "trained", "--epochs", 0)["runs"][0]["test_loss"],
                trained["runs"][0]["test_loss"],
            )

    def test_keeps_ids_and_class_names_when_rows_are_shuffled_and_a_class_is_gone(self):
        data = samples.write_linqs(self.folder / "data")
        self.train(data, "--epochs", 20, "--out", "trained")
        self.predict(data, "--out", "before.csv", model="trained")
        content = next(data.glob("*.content"))
        lines = [line.rsplit(maxsplit=1) for line in content.read_text().splitlines()]
        gone, kept, *_ = sorted({name for _, name in lines})
        content.write_text("".join(f"{start}\t{kept if name == gone else name}\n" for start, name in reversed(lines)))
        self.predict(data, "--out", "after.csv", model="trained")
        before, after = self.table("before.csv"), self.table("after.csv")
        self.assertEqual([row[0] for row in before[1:]], [start.split()[0] for start, _ in lines])
        self.assertEqual((after[0], [row[:2] for row in after[:0:-1]]), (before[0], [row[:2] for row in before[1:]]))
