"""Finding named data sets, against a server on the loopback address."""

import http.server
import shutil
import threading

from harness import SHARED, CommandTest

QUICK = ["--epochs", 0]
PLANETOID = SHARED / "data" / "planetoid"


class Mirror(http.server.BaseHTTPRequestHandler):
    """Redirects once, as GitHub does. `server.spoil` maps a file's name to a function of its bytes."""

    def do_GET(self):
        folder, name = self.path.strip("/").split("/")
        if folder == "raw":
            self.send_response(302)
            self.send_header("Location", f"/files/{name}")
            self.end_headers()
            return
        self.server.requested.append(name)
        body = self.server.spoil.get(name, bytes)(next((SHARED / "data").glob(f"*/{name}")).read_bytes())
        self.send_response(404 if body is None else 200)
        self.end_headers()
        self.wfile.write(body or b"")

    def log_message(self, *_):
        pass


class Download(CommandTest):
    def setUp(self):
        super().setUp()
        self.server = http.server.HTTPServer(("127.0.0.1", 0), Mirror)
        self.server.requested, self.server.spoil = [], {}
        threading.Thread(target=self.server.serve_forever, args=(0.02,), daemon=True).start()
        self.addCleanup(self.stop_server)
        self.environment["FLASHGAT_MIRROR"] = f"http://127.0.0.1:{self.server.server_port}/raw"

    def stop_server(self):
        self.server.shutdown()
        self.server.server_close()

    def test_downloads_every_set_once(self):
        sizes = {"cora": 2708, "Citeseer": 3327, "pubmed": 19717, "cora-linqs": 2708, "citeseer-linqs": 3312}
        for name in [*sizes, *sizes]:
            self.assertEqual(self.train(name, *QUICK)["nodes"], sizes[name])
        self.assertEqual(len(self.server.requested), 3 * 8 + 2)

    def test_keeps_no_bad_download(self):
        for spoil, reason in (
            (lambda _: b"<!DOCTYPE html><html>Sign in</html>", "checksum"),
            (lambda body: body[:-1], "checksum"),
            (lambda body: body + b"more", "checksum"),
            (lambda _: None, "404"),
        ):
            self.server.spoil["ind.cora.x"] = spoil
            self.assert_refused(["cora"], "cannot download ind.cora.x", reason)
            self.assertEqual(list(self.cache.glob("*/*")), [])

    def test_replaces_a_damaged_file_in_the_cache(self):
        self.train("cora", *QUICK)
        (self.cache / "cora" / "ind.cora.tx").write_text("<html>")
        self.train("cora", *QUICK)
        self.assertEqual(self.server.requested[8:], ["ind.cora.tx"])

    def test_offline_says_which_files_to_put_where(self):
        self.stop_server()
        files = list(PLANETOID.glob("ind.cora.*"))
        self.assert_refused(["cora"], self.cache / "cora", "--data-dir", *(path.name for path in files))
        (self.cache / "cora").mkdir(parents=True)
        for path in files:
            shutil.copy(path, self.cache / "cora")
        self.assertEqual(self.train("cora", *QUICK)["nodes"], 2708)

    def test_looks_in_the_data_folder_first(self):
        self.train("cora", "--data-dir", PLANETOID, *QUICK)
        self.environment["FLASHGAT_DATA_DIR"] = str(SHARED / "data")
        self.train("citeseer", *QUICK)
        self.train("cora-linqs", *QUICK)
        self.assertEqual(self.server.requested, [])
        self.assertFalse(self.cache.exists())

    def test_says_when_the_data_folder_lacks_the_set(self):
        self.assertIn("cora is not in typo", self.run_command("train", "cora", "--data-dir", "typo", *QUICK).stdout)
        self.stop_server()
        self.assert_refused(["pubmed", "--data-dir", "typo"], "pubmed is not in typo", "ind.pubmed.x")
