"""Runs the flashgat command as a user would, in a folder and with a cache of the test's own."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

PROGRAM = os.environ["FLASHGAT"]
SHARED = Path(os.environ.get("FLASHGAT_SHARED_DIR", "/nonexistent"))
DEVICE = os.environ.get("FLASHGAT_TEST_DEVICE") or "cpu"


class CommandTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.cache = self.folder / "cache" / "flashgat"
        self.environment = {
            **{name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")},
            "XDG_CACHE_HOME": str(self.cache.parent),
            "FLASHGAT_DATA_DIR": "",
            # No test may reach the network, whatever goes wrong.
            "FLASHGAT_MIRROR": (self.folder / "no-mirror").as_uri(),
        }

    def run_command(self, *arguments, prefix=(), program=PROGRAM, **options):
        command = [*map(str, prefix), program, *map(str, arguments)]
        return subprocess.run(
            command, cwd=self.folder, env=self.environment, capture_output=True, text=True, check=False, **options
        )

    def train(self, *arguments, device=DEVICE, **options):
        """The JSON of a training that must succeed."""
        result = self.run_command("train", "--device", device, "--json", *arguments, **options)
        self.assertEqual(result.returncode, 0, result.stderr)
        return json.loads(result.stdout)

    def model_bytes(self, *arguments, **options):
        self.train(*arguments, "--out", "model.safetensors", **options)
        return (self.folder / "model.safetensors").read_bytes()

    def assert_refused(self, arguments, *phrases, device=DEVICE, **options):
        """Training must fail with one message that holds each phrase, and leave an existing model alone."""
        model = self.folder / "precious.safetensors"
        model.write_bytes(b"precious")
        result = self.run_command("train", "--device", device, "--out", model, *arguments, **options)
        self.assertIn(result.returncode, (1, 2), result.stderr)
        self.assertTrue(result.stderr.startswith("flashgat: "), result.stderr)
        self.assertEqual(result.stderr.count("flashgat: "), 1, result.stderr)
        for phrase in phrases:
            self.assertIn(str(phrase), result.stderr)
        self.assertEqual(model.read_bytes(), b"precious")
        self.assertEqual(list(self.folder.glob(".*.tmp")), [])
        return result.stderr


class SimulatedTest(CommandTest):
    def simulator(self, *options):
        # The simulator keeps its own build in the real cache.
        self.environment["XDG_CACHE_HOME"] = os.environ.get("XDG_CACHE_HOME", "")
        return {"prefix": [os.environ["FLASHGAT_PTXSIM"], *options], "device": "cuda"}
