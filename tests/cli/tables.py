"""Small tables to read, and a base for tests that give them to the command."""

import csv
import io
import json
from pathlib import Path

from arrays import read_npz
from harness import DEVICE, CommandTest

EXAMPLE = Path(__file__).resolve().parents[2] / "data" / "accounts"
EXAMPLE_FILES = ["--nodes", EXAMPLE / "accounts.csv", "--edges", EXAMPLE / "transfers.csv"]
FILES = ["--nodes", "nodes.csv", "--edges", "edges.csv"]

COUNT = 60
IDS = ["007", "Müller, J.", 'the "bank"', "=1+1", "<b>x</b>", *(f"n{node}" for node in range(5, COUNT))]
NODES = [["Account ID", "size", "share", "member", "town", "joined", "label"]] + [
    [
        IDS[node],
        "" if node % 11 == 0 else f"{(node * 7919) % 5000 - 400}.{node % 4 * 25:02}",
        f"0.{node % 9 + 1}",
        "true" if node % 3 else "false",
        ["Köln", "Nice", "York"][node % 3],
        f"2020-01-{node % 28 + 1:02}",
        "" if node % 6 == 5 else ["good", "bad"][node % 2],
    ]
    for node in range(COUNT)
]
EDGES = [["from", "to", "amount"]] + [
    [IDS[(edge * 13) % COUNT], IDS[(edge * 7 + edge // COUNT + 1) % COUNT], f"{edge * 37 % 2500}.5"]
    for edge in range(3 * COUNT)
]


def text(rows, separator=",", ending="\n", **options):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=separator, lineterminator=ending, **options).writerows(rows)
    return buffer.getvalue()


def changed(rows, name, change):
    column = rows[0].index(name)
    return [rows[0], *([*row[:column], change(row[column]), *row[column + 1 :]] for row in rows[1:])]


def with_column(rows, name, value_of):
    return [[*rows[0], name], *([*row, value_of(index)] for index, row in enumerate(rows[1:]))]


class TableTest(CommandTest):
    def write(self, nodes=NODES, edges=EDGES):
        for name, contents in (("nodes.csv", nodes), ("edges.csv", edges)):
            written = text(contents) if isinstance(contents, list) else contents
            (self.folder / name).write_bytes(written.encode() if isinstance(written, str) else written)
        return FILES

    def inspect(self, *arguments):
        return json.loads(self.succeed("inspect", *arguments, "--json", "--device", DEVICE).stdout)

    def arrays(self, *arguments):
        self.inspect(*arguments, "--arrays", "arrays.npz")
        return read_npz(self.folder / "arrays.npz")

    def scores(self, model, *arguments):
        """The rows of the predictions, by id."""
        self.succeed("predict", model, *arguments, "--out", "scores.csv", "--device", DEVICE)
        with (self.folder / "scores.csv").open(newline="") as file:
            return {row.pop("id"): row for row in csv.DictReader(file)}
