"""How tables are read."""

import csv
import gzip
import statistics

from tables import COUNT, EDGES, IDS, NODES, TableTest, changed, text, with_column


def grouped(cell):
    return cell and f"{float(cell):,.2f}"


def german(cell):
    return grouped(cell).translate(str.maketrans(",.", ".,"))


def numbers_changed(rows, change):
    for name in {"size", "share", "amount"} & set(rows[0]):
        rows = changed(rows, name, change)
    return rows


SAVINGS = {
    "semicolons and decimal commas": lambda rows: text(numbers_changed(rows, german), ";", "\r\n"),
    "quoted decimal commas": lambda rows: text(numbers_changed(rows, lambda cell: cell.replace(".", ","))),
    "grouped thousands": lambda rows: text(numbers_changed(rows, grouped)),
    "money": lambda rows: text(numbers_changed(rows, lambda c: c and (f"(€{c[1:]})" if c[0] == "-" else f"{c} €"))),
    "tabs in UTF-16": lambda rows: text(rows, "\t", "\r\n").encode("utf-16"),
    "bars and old Mac lines": lambda rows: text(rows, "|", "\r"),
    "a byte order mark and all quoted": lambda rows: text(rows, quoting=csv.QUOTE_ALL).encode("utf-8-sig"),
    "gzip": lambda rows: gzip.compress(text(rows).encode()),
    "no last line break": lambda rows: text(rows).rstrip(),
    "header case": lambda rows: text([[name.upper().replace(" ", "_") for name in rows[0]], *rows[1:]]),
    "titles": lambda rows: "Export, March\n\n# by hand\n" + text(rows),
    "a title as wide as the table": lambda rows: text(
        [["Exported", "by Ann", "on", "1 May", "a", "b", "c"][: len(rows[0])], *rows]
    ),
    "a remark below": lambda rows: text([*rows, ["Source: the bank", *[""] * (len(rows[0]) - 1)]]),
    "a padded title": lambda rows: text([["Export"] + [""] * (len(rows[0]) - 1), [""] * len(rows[0]), *rows]),
    "Excel's separator line": lambda rows: "sep=;\n" + text(rows, ";"),
    "empty rows": lambda rows: text([*rows[:9], [], [""] * len(rows[0]), *rows[9:], []]),
    "empty columns": lambda rows: text([[*row, "", ""] for row in rows]),
    "spaces": lambda rows: text([[f" {cell} " for cell in row] for row in rows]),
    "joined files": lambda rows: text([*rows[:20], rows[0], *rows[20:]]),
    "written blanks": lambda rows: text([[cell or "NA" for cell in row] for row in rows]),
    "pandas' index": lambda rows: text([[index - 1 if index else "", *row] for index, row in enumerate(rows)]),
}


class Reading(TableTest):
    def test_encodes_each_kind_of_column_on_the_training_rows(self):
        summary = self.inspect(*self.write())
        self.assertEqual(
            [summary[key] for key in ("nodes", "edges", "features", "classes", "edge_features", "labelled_nodes")],
            [COUNT, 3 * COUNT - summary["self_loops"], 11, 2, 1, 50],
        )
        arrays = self.arrays(*self.write(), "--no-summaries")
        training = [node for node in range(COUNT) if arrays["train_mask"][node]]
        sizes = [float(NODES[node + 1][1]) for node in training if node % 11]
        mean, deviation = statistics.mean(sizes), statistics.pstdev(sizes)
        for node, row in enumerate(arrays["x"]):
            size = (float(NODES[node + 1][1]) - mean) / deviation if node % 11 else 0
            towns = [node % 3 == town for town in range(3)]
            self.assert_close([[*row[:2], *row[3:]]], [[size, node % 11 == 0, node % 3 != 0, *towns]], 1e-5)
        self.assertEqual(arrays["y"][:6], [1, 0, 1, 0, 1, -1])
        self.assertEqual([sum(arrays["y"][node] == label for node in training) for label in (0, 1)], [12, 18])
        self.assertEqual(
            [[IDS[node] for node in ends] for ends in arrays["edge_index"]],
            [[row[end] for row in EDGES[1:]] for end in (0, 1)],
        )

    def test_gives_the_same_graph_however_the_files_were_saved(self):
        expected = self.arrays(*self.write())
        for name, save in SAVINGS.items():
            with self.subTest(name):
                self.assertEqual(self.arrays(*self.write(save(NODES), save(EDGES))), expected)
        for name, nodes, edges in (
            ("Excel's booleans", changed(NODES, "member", str.upper), EDGES),
            ("booleans as numbers", changed(NODES, "member", lambda cell: int(cell == "true")), EDGES),
            ("percentages", changed(NODES, "share", lambda cell: f"{cell[2]}0%"), EDGES),
            ("other dates", changed(NODES, "joined", lambda cell: f"{cell[8:]}/01/2020"), EDGES),
            ("a repeated row", [*NODES, NODES[3]], EDGES),
            ("totals", [*NODES, ["Total", "12345", *[""] * 5]], [*EDGES, ["Total", "", "9"]]),
            ("ids last", [[*row[1:], row[0]] for row in NODES], EDGES),
            ("targets first", NODES, [[row[2], row[1], row[0]] for row in EDGES]),
            ("edges without a header", NODES, EDGES[1:]),
            (
                "numbered edges",
                NODES,
                [[index or "id", *row] for index, row in enumerate([["a", "b", "amount"], *EDGES[1:]])],
            ),
            ("notes of several lines", with_column(NODES, "note", lambda node: f"one\ntwo {node}"), EDGES),
        ):
            with self.subTest(name):
                self.assertEqual(self.arrays(*self.write(nodes, edges)), expected)
        files = self.write(text(NODES).encode("cp1252"), text(EDGES).encode("utf-8-sig"))
        self.assert_fails(["inspect", *files], "nodes.csv: line 2 is not UTF-8", "--encoding windows-1252")
        self.assertEqual(self.arrays(*files, "--encoding", "windows-1252"), expected)

    def test_tells_lines_and_quotes_apart_across_a_large_file(self):
        rows = [
            ["id", "x", "note", "label"],
            *([f"n{node}", node % 5, "a\n" * 40 + str(node), node % 2] for node in range(30_000)),
        ]
        self.assertEqual(self.inspect(*self.write(rows, [["from", "to"]]))["nodes"], 30_000)
        rows[-1][1] = "five"
        self.assert_fails(["inspect", *self.write(rows, [["from", "to"]])], f"line {2 + 41 * 29_999}: 'five'")

    def test_draws_the_same_split_for_rows_in_any_order(self):
        forward = self.arrays(*self.write())
        backward = self.arrays(*self.write([NODES[0], *NODES[:0:-1]]))
        self.assertEqual(forward["test_mask"], backward["test_mask"][::-1])
        self.assertNotEqual(forward["test_mask"], self.arrays(*self.write(), "--split-seed", 1)["test_mask"])
        self.assertEqual(
            self.inspect(*self.write(), "--split", "80/10/10")["split"], {"train": 40, "validation": 5, "test": 5}
        )

    def test_keeps_nodes_in_their_parts_when_labels_change(self):
        nodes = [["id", "x", "label"], *([f"n{node}", node % 7, node % 2] for node in range(1000))]
        before = self.arrays(*self.write(nodes, [["from", "to"]]))
        after = self.arrays(
            *self.write([nodes[0], *([*row[:2], ""] for row in nodes[1:41]), *nodes[41:]], [["from", "to"]])
        )
        self.assertFalse(any(map(min, before["train_mask"], after["test_mask"])))

    def test_tells_numbered_nodes_from_row_numbers_and_other_numbers(self):
        ids = [node * 7 % 20 for node in range(20)]
        nodes = [["", "account", "label"], *([row, node, node % 2] for row, node in enumerate(ids))]
        edges = [
            ["transfer_id", "account_a", "account_b", "total"],
            *([row, ids[row], ids[row + 2], 3] for row in range(9)),
        ]
        self.assertEqual(self.arrays(*self.write(nodes, edges))["edge_index"], [list(range(9)), list(range(2, 11))])
        self.assertEqual(self.arrays(*self.write(nodes, edges), "--id", "#1")["edge_index"][0], ids[:9])

    def test_takes_no_edge_of_words_for_a_header(self):
        nodes = [["id", "x"], *([node, 1] for node in ("n1", "n2", "root", "hub"))]
        edges = [["root", "hub"], ["n1", "n2"], ["n2", "n1"]]
        for rows in (edges, [edges[1], *edges], [edges[0][::-1], *edges]):
            self.assertEqual(self.inspect(*self.write(nodes, [["from", "to"], *rows]))["edges"], len(rows))
        self.assertEqual(self.inspect(*self.write(nodes, [edges[1], *edges]))["edges"], 4)

    def test_tells_classes_from_numbers_and_notes_what_it_merged(self):
        for labels, task, classes, note in (
            ("N F T", "multiclass", 3, ""),
            ("NA EU eu EU US", "multiclass", 2, "'NA' as unknown, 'eu' as 'EU'"),
            ("ok fraud -", "multiclass", 2, "'-' as unknown"),
            ("0.0 1.0", "multiclass", 2, ""),
            (" ".join(map(str, range(30, 42))), "regression", 1, ""),
        ):
            words = labels.split()
            summary = self.inspect(
                *self.write(with_column(NODES, "z", lambda node, words=words: words[node % len(words)])), "--label", "z"
            )
            self.assertEqual(
                (summary["task"], summary["classes"], "".join(summary["notes"]).partition("read: ")[2]),
                (task, classes, note),
            )

    def test_takes_a_split_and_graphs_from_columns(self):
        nodes = with_column(NODES, "part", lambda node: ["Train", "train", "val", "test", ""][node % 5])
        summary = self.inspect(*self.write(nodes), "--split", "part")
        self.assertEqual((summary["split"], summary["features"]), ({"train": 20, "validation": 10, "test": 10}, 11))
        nodes = [
            ["site", "id", "x", "label"],
            *([f"g{graph}", node, node, node % 2] for graph in range(5) for node in range(4)),
        ]
        edges = [["site", "a", "b"], *([f"g{graph}", 0, 3] for graph in range(5))]
        arrays = self.arrays(*self.write(nodes, edges), "--graph-id", "site")
        self.assertEqual(arrays["edge_index"], [[0, 4, 8, 12, 16], [3, 7, 11, 15, 19]])
        self.assertEqual(sorted(sum(arrays["train_mask"][at : at + 4]) for at in range(0, 20, 4)), [0, 0, 4, 4, 4])

    def test_chooses_columns_as_it_is_told(self):
        def widths(*options):
            summary = self.inspect(*self.write(), "--no-summaries", *options)
            return summary["features"], summary["edge_features"]

        self.assertEqual(widths("--features", "share,JOINED", "--edge-features", "none"), (2, 0))
        self.assertEqual(widths("--ignore", "town", "--ignore", "amount"), (4, 0))
        self.assertEqual(widths("--categorical", "share"), (15, 1))
        told = self.succeed("inspect", *self.write()).stdout
        for phrase in (
            "left out: joined (dates)",
            "from column 'from' to column 'to'",
            "hears only from those that point to it",
        ):
            self.assertIn(phrase, told)

    def test_counts_what_is_odd_about_the_edges(self):
        edges = [["from", "to"], ["n5", "n6"], ["n5", "n6"], ["n6", "n5"], ["n7", "n7"], ["n8", "n6"]]
        keys = ("edges", "duplicate_edges", "self_loops", "isolated_nodes")
        summary = self.inspect(*self.write(NODES, edges))
        self.assertEqual([*map(summary.get, keys), summary["in_degree"]["max"]], [4, 1, 1, COUNT - 3, 3])
        summary = self.inspect(*self.write(NODES, edges), "--undirected")
        self.assertEqual((summary["edges"], summary["in_degree"]["max"]), (4, 2))

    def test_drops_rows_only_when_asked(self):
        self.assert_refused(self.write(NODES, [["zz", "n5", "1"], *EDGES[1:]]), "edges.csv, line 1: 'zz'")
        files = self.write(NODES, [*EDGES[:3], ["n5", "7", "1"], *EDGES[3:]])
        self.assert_refused(files, "edges.csv, line 4: '7' in column 'to'", "It has '007'", "--drop-unknown")
        self.assertEqual(self.arrays(*files, "--drop-unknown"), self.arrays(*self.write()))
        files = self.write([*NODES, [*NODES[8][:2], "0.25", *NODES[8][3:]]])
        self.assert_refused(
            files, "nodes.csv, line 62: id 'n7' is on line 9", "'0.8' and not '0.25'", "--drop-repeated"
        )
        self.assertEqual(self.arrays(*files, "--drop-repeated"), self.arrays(*self.write()))

    def test_names_what_is_wrong(self):
        def with_cell(row, column, cell):
            return [*NODES[:row], [*NODES[row][:column], cell, *NODES[row][column + 1 :]], *NODES[row + 1 :]]

        ambiguous = text([["id", "x", "label"], *([node, "1.250", "a"] for node in IDS)], ";")
        for nodes, options, phrase in (
            (with_cell(7, 2, "0.5x"), [], "line 8: '0.5x' in column 'share' is not a finite number"),
            (with_cell(7, 2, "1e99"), [], "line 8: '1e99'"),
            (with_cell(7, 2, "0,5"), [], "line 8: '0,5'"),
            (changed(NODES, "share", lambda cell: ("$" if cell < "0.5" else "£") + cell), [], "line 6: '£0.5'"),
            (changed(NODES, "share", lambda cell: "#DIV/0!" if cell > "0.2" else cell), [], "line 4: '#DIV/0!'"),
            (with_cell(7, 0, ""), [], "line 8: the id, in column 'Account ID', is blank"),
            (ambiguous, [], "'1.250' in column 'x' could have decimals or thousands"),
            (ambiguous, ["--decimal", "point"], "every label is 'a'"),
            (text(NODES)[:-25], [], "line 61: it has 3 cells"),
            (text(NODES).replace("n9,", '"n9,'), [], "line 11: a quote is not closed"),
            (text(NODES).encode("utf-16le"), [], "--encoding utf-16le"),
            (b"PK\x03\x04", [], "save the sheet as CSV"),
            ("", [], "has no rows"),
            ([[1, 2], [3, 4]], [], "has no header"),
            (with_column(NODES, "share", str), [], "several columns called 'share'"),
            ([row[:-1] for row in NODES], [], "give --label"),
            (changed(NODES, "label", lambda _: ""), [], "every label in column label is blank"),
            (NODES, ["--label", "fraud"], "no column 'fraud', which --label names; it has Account ID, size"),
            (NODES, ["--features", "label"], "holds the ids, the labels or the split"),
            (NODES, ["--ignore", "colour"], "no column 'colour'"),
            (NODES, ["--split", "town"], "line 2: 'Köln' in column 'town' is not train"),
            (NODES, ["--graph-id", "town"], "line 2: the edge joins graph 'Köln' to graph 'Nice'"),
            (NODES, ["--stop-on", "rmse"], "a multiclass task has no rmse"),
            (NODES, ["--class-weights", "ugly=2"], "the classes are bad, good"),
            (NODES, ["--log", "edges.csv"], "would overwrite the edges"),
            (NODES, ["cora"], "either DATA"),
            (with_column(NODES, "id", str), [], "give --id 'Account ID'"),
        ):
            with self.subTest(phrase):
                self.assert_refused([*self.write(nodes), *options], phrase)
        self.assert_refused(["cora", "--label", "x"], "--label is for tables")
