"""The HTML report, as Chromium builds and draws it."""

import os
import struct
import subprocess
from collections import Counter
from html.parser import HTMLParser

from tables import EDGES, IDS, NODES, TableTest, changed, with_column

ATTACK = "</title></svg><script>document.title='run'</script><img src=x>\"'&amp;"


class Document(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.attributes, self.texts, self.headings = Counter(), set(), [], []
        self.feed(markup)

    def handle_starttag(self, tag, attributes):
        self.tags[tag] += 1
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, data):
        self.texts.append(data)
        if self.lasttag == "h2" and len(self.headings) < self.tags["h2"]:
            self.headings.append(data)


class Report(TableTest):
    def chromium(self, *options):
        command = [
            os.environ["FLASHGAT_CHROMIUM"],
            "--headless",
            "--no-sandbox",
            "--disable-gpu",
            f"--user-data-dir={self.folder / 'profile'}",
        ]
        offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
        page = (self.folder / "report.html").as_uri()
        return subprocess.run(
            [*command, *offline, *options, page],
            cwd=self.folder,
            env=self.environment,
            capture_output=True,
            text=True,
            check=True,
            timeout=120,
        ).stdout

    def document(self):
        document = Document(self.chromium("--dump-dom"))
        self.assertEqual(document.tags.keys() & {"script", "img", "link", "iframe", "b"}, set())
        self.assertEqual(
            {name for name in document.attributes if name in ("src", "href") or name.startswith("on")}, set()
        )
        self.assertNotRegex((self.folder / "report.html").read_text(), r"\b(nan|inf)\b")
        return document

    def test_shows_every_part_and_keeps_users_text_as_text(self):
        nodes = changed(NODES, "label", lambda label: label.replace("bad", ATTACK))
        files = self.write([[ATTACK if name == "town" else name for name in nodes[0]], *nodes[1:]], EDGES)
        self.train(
            *files, "--epochs", 5, "--out", "model", "--report", "report.html", "--node", IDS[4], "--node", IDS[1]
        )
        document = self.document()
        self.assertEqual(
            document.headings, ["Training", "Scores", "Embeddings", "Attention entropy", "Attention around nodes"]
        )
        self.assertEqual((document.tags["svg"], document.tags["polyline"]), (2 + 1 + 5 + 4, 3 + 2))
        self.assertIn(ATTACK, document.texts)
        self.assertTrue(any(text.startswith("<b>x</b>: predicted class") for text in document.texts))
        self.chromium("--screenshot=page.png", "--window-size=1100,900")
        picture = (self.folder / "page.png").read_bytes()
        self.assertEqual(struct.unpack(">I", picture[16:20]), (1100,))
        self.assertGreater(len(picture), 30_000, "the page is blank")

        self.scores(
            "model", *self.write(with_column([row[:-1] for row in NODES], ATTACK, str)), "--report", "report.html"
        )
        self.assertEqual(self.document().headings, ["Embeddings", "Attention entropy", "Attention around nodes"])

    def test_shows_several_labels_and_a_regression(self):
        files = self.write(with_column(NODES, "far", lambda node: node % 2))
        for label, phrase in (("member,far", "false alarm"), ("size", "predicted")):
            self.train(*files, "--label", label, "--epochs", 1, "--report", "report.html")
            self.assertIn(phrase, self.document().texts)
