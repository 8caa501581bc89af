"""Runs the flashgat command as a user would, in a folder and with a cache of the test's own."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

PROGRAM = os.environ["FLASHGAT"]
SHARED = Path(os.environ.get("FLASHGAT_SHARED_DIR", "/nonexistent"))
IMPORTED = Path(__file__).resolve().parents[1] / "data" / "imported"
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

    def succeed(self, *arguments, **options):
        result = self.run_command(*arguments, **options)
        self.assertEqual(result.returncode, 0, result.stdout[-5000:] + result.stderr)
        return result

    def assert_fails(self, arguments, *phrases, **options):
        """It must end with one message, which holds each phrase, and leave no temporary file."""
        result = self.run_command(*arguments, **options)
        self.assertIn(result.returncode, (1, 2), result.stderr)
        self.assertEqual(result.stderr.count("flashgat: "), 1, result.stderr)
        for phrase in phrases:
            self.assertIn(str(phrase), result.stderr.partition("flashgat: ")[2])
        self.assertEqual(list(self.folder.glob(".*.tmp")), [])
        return result.stderr

    def assert_close(self, actual, expected, tolerance):
        for actual_row, expected_row in zip(actual, expected, strict=True):
            for value, wanted in zip(actual_row, expected_row, strict=True):
                self.assertAlmostEqual(value, wanted, delta=tolerance)

    def train(self, *arguments, device=DEVICE, **options):
        """The JSON of a training that must succeed."""
        return json.loads(self.succeed("train", "--device", device, "--json", *arguments, **options).stdout)

    def model_bytes(self, *arguments, **options):
        self.train(*arguments, "--out", "model.safetensors", **options)
        return (self.folder / "model.safetensors").read_bytes()

    def assert_refused(self, arguments, *phrases, device=DEVICE, **options):
        """Training must fail with one message that holds each phrase, and leave an existing model alone."""
        model = self.folder / "precious.safetensors"
        model.write_bytes(b"precious")
        message = self.assert_fails(["train", "--device", device, "--out", model, *arguments], *phrases, **options)
        self.assertTrue(message.startswith("flashgat: "), message)
        self.assertEqual(model.read_bytes(), b"precious")
        return message


class SimulatedTest(CommandTest):
    def simulator(self, *options):
        # The simulator keeps its own build in the real cache.
        self.environment["XDG_CACHE_HOME"] = os.environ.get("XDG_CACHE_HOME", "")
        return {"prefix": [os.environ["FLASHGAT_PTXSIM"], *options], "device": "cuda"}
