"""The command's options, outputs and refusals."""

import csv
import json
import os
import pty
import resource
import shlex
import subprocess
import unittest

import samples
from harness import PROGRAM, CommandTest


class Training(CommandTest):
    def test_needs_no_arguments_and_says_what_it_chose(self):
        result = self.run_command("train")
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertIn("generated", result.stdout)
        self.assertRegex(result.stdout, r"device +(cpu|cuda) .*because")
        self.assertRegex(result.stdout, r"test accuracy [789]\d\.\d%")
        self.assertEqual(result.stderr, "")

    def test_json_sums_up_the_runs(self):
        result = self.train("--epochs", 5, "--runs", 2, "--seed", 10)
        first, second = (run["test_accuracy"] for run in result["runs"])
        self.assertEqual(
            [result[key] for key in ("device", "nodes", "features", "classes", "epochs")], ["cpu", 2708, 1433, 7, 5]
        )
        self.assertEqual([run["seed"] for run in result["runs"]], [10, 11])
        self.assertAlmostEqual(result["test_accuracy"], (first + second) / 2)
        self.assertAlmostEqual(result["test_accuracy_std"], abs(first - second) / 2**0.5)
        self.assertGreater(result["epoch_ms"], 0)

    def test_a_seed_gives_the_same_bytes_on_any_threads(self):
        for options in (["--recipe", "paper"], ["--recipe", "pyg", "--no-prune"], ["--layers", 3, "--runs", 3]):
            models = {self.model_bytes("--epochs", 12, "--threads", threads, *options) for threads in (1, 2, 2, 3, 7)}
            self.assertEqual(len(models), 1, options)
        self.assertNotEqual(self.model_bytes("--epochs", 3), self.model_bytes("--epochs", 3, "--seed", 1))

    def test_a_saved_model_scores_the_same_again(self):
        trained = self.train("--epochs", 30, "--alpha", 0.1, "--hidden", "5,6", "--heads", "2,3,4", "--out", "m")
        loaded = self.train("--epochs", 0, "--init", "m", "--out", "copy")
        self.assertEqual(loaded["runs"][0]["test_loss"], trained["runs"][0]["test_loss"])
        self.assertEqual(loaded["epochs"], 0)
        self.assertEqual((self.folder / "copy").read_bytes(), (self.folder / "m").read_bytes())

    def test_options_shape_the_model(self):
        for options, shape in (
            ("--layers 1", "1433 -> 1x7,"),
            ("--layers 1 --heads 3", "1433 -> 3x7 averaged,"),
            ("--layers 3 --hidden 010", "1433 -> 8x10 -> 8x10 -> 1x7,"),
            ("--hidden 4,5 --heads 2,3", "1433 -> 2x4 -> 3x5 -> 1x7,"),
            ("--heads 4,2", "1433 -> 4x8 -> 2x7 averaged,"),
        ):
            self.assertIn(shape, self.run_command("train", "--epochs", 1, *options.split()).stdout)

    def test_takes_the_flags_of_pygat(self):
        theirs = (
            "--no-cuda --fastmode --sparse --seed 72 --epochs 5 --lr 0.01 --weight_decay 5e-3 --hidden 4 --nb_heads 2"
        )
        result = self.run_command("train", *theirs.split(), "--dropout=0.5", "--alpha", "-0.1", "--patience", 9)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertIn("2x4", result.stdout)
        self.assertIn("--sparse changes nothing", result.stdout)

    def test_each_training_option_has_an_effect(self):
        changes = [
            "",
            "--lr 0.5",
            "--weight_decay 0",
            "--dropout 0.1",
            "--alpha 0.5",
            "--fastmode",
            "--lr 0.5 --patience 1",
            "--recipe pyg",
        ]
        logs = set()
        for change in changes:
            self.train("--epochs", 40, "--log", "log.csv", *change.split())
            logs.add((self.folder / "log.csv").read_text())
        self.assertEqual(len(logs), len(changes))

    def test_logs_each_epoch(self):
        columns = ["epoch", "train_loss", "train_accuracy", "val_loss", "val_accuracy"]
        for runs, expected in ((1, columns), (2, [*columns, "seed"])):
            self.train("--epochs", 3, "--runs", runs, "--log", "log.csv")
            header, *rows = csv.reader((self.folder / "log.csv").read_text().splitlines())
            self.assertEqual(header, expected)
            self.assertEqual([row[0] for row in rows], ["1", "2", "3"] * runs)

    def test_writes_through_links_and_into_pipes(self):
        (self.folder / "real").write_text("old")
        (self.folder / "real").chmod(0o600)
        (self.folder / "link").symlink_to("real")
        result = self.run_command("train", "--epochs", 1, "--out", "link", "--log", "/dev/stdout")
        self.assertIn("epoch,train_loss", result.stdout)
        self.assertTrue((self.folder / "link").is_symlink())
        self.assertIn(b"conv1.lin.weight", (self.folder / "real").read_bytes())
        self.assertEqual((self.folder / "real").stat().st_mode & 0o777, 0o600)

    def test_shows_progress_on_a_terminal(self):
        reader, terminal = pty.openpty()
        self.addCleanup(os.close, reader)
        self.addCleanup(os.close, terminal)
        subprocess.run(
            [PROGRAM, "train", "--no-cuda", "--epochs", "2"], stdout=subprocess.DEVNULL, stderr=terminal, check=True
        )
        self.assertIn(b"epoch 1: loss", os.read(reader, 4096))

    def test_class_names_survive_other_rows_and_a_missing_class(self):
        self.train(samples.write_linqs(self.folder / "all"), "--out", "m", "--dropout", 0)
        kept = {f"p{node}" for node in range(samples.NODES) if node % samples.CLASSES != 0}
        content, cites = (
            "".join(line for line in reversed(text.splitlines(keepends=True)) if line.split()[0] in kept)
            for text in (samples.content_text(), samples.cites_text())
        )
        fewer = samples.write_linqs(self.folder / "fewer", content, cites)
        self.assertGreater(self.train(fewer, "--init", "m", "--epochs", 0)["test_accuracy"], 0.9)
        other = samples.write_linqs(self.folder / "other", samples.content_text().replace("class_2", "new"))
        self.assert_refused([other, "--init", "m"], "class 'new'")


class Help(CommandTest):
    def test_help_and_info(self):
        self.assertIn("--patience", self.run_command("train", "--help").stdout)
        self.assertIn("train", self.run_command().stderr)
        self.assertIn("pubmed", self.run_command("info").stdout)
        self.assertEqual(json.loads(self.run_command("info", "--json").stdout)["cache"], str(self.cache))


class Refusals(CommandTest):
    def test_bad_values(self):
        bad = {
            "--dropout": ["1", "-0.1", "nan", "0,5"],
            "--lr": ["inf", "-1", "fast"],
            "--epochs": ["-1", "1.5", "99999999999"],
            "--hidden": ["0", "8,,8", "70000"],
            "--runs": ["0"],
            "--seed": ["-1"],
            "--threads": ["0"],
            "--patience": ["0"],
            "--recipe": ["best"],
            "--device": ["tpu"],
        }
        for flag, values in bad.items():
            for value in values:
                self.assert_refused([flag, value], flag)
        self.assert_refused(["--colour"], "--colour")
        self.assert_refused(["--layers", 4, "--hidden", "8,8"], "--hidden", "3 hidden layers")
        self.assert_refused(["--hidden", 9000], "heads x channels")
        self.assert_refused(["--no-cuda"], "contradicts", device="cuda")
        self.assert_refused(["korra"], "korra", "cora, citeseer")

    def test_cuda_never_falls_back(self):
        self.environment["CUDA_VISIBLE_DEVICES"] = ""
        self.assert_refused([], "cannot use --device cuda", device="cuda")

    def test_bad_initial_weights(self):
        model = self.model_bytes("--epochs", 0)
        (self.folder / "cut").write_bytes(model[:-5])
        (self.folder / "page").write_text("<!DOCTYPE html><html></html>")
        self.assert_refused(["--init", "cut"], "cut", "truncated")
        self.assert_refused(["--init", "page"], "not a safetensors file")
        self.assert_refused(["--init", "absent"], "absent", "No such file")
        self.assert_refused(["--init", "model.safetensors", "--hidden", 9], "8x8", "cannot change")

    def test_prints_the_line_that_converts_a_torch_file(self):
        name = "it's $(mine).pkl"
        (self.folder / name).write_bytes(b"PK\x03\x04" + bytes(40))
        words = shlex.split(self.assert_refused(["--init", name], "weights_only=True").splitlines()[-1])
        self.assertEqual([*words[:2], *words[3:]], ["python", "-c", name, name + ".safetensors"])
        compile(words[2], "line", "exec")

    def test_outputs_that_cannot_be_written_are_found_before_training(self):
        for flag, path in (("--log", "absent/log.csv"), ("--out", "."), ("--log", "precious.safetensors")):
            self.assert_refused([flag, path, "--epochs", 10**9, "--patience", 10**9], path, timeout=20)

    def test_a_failed_write_keeps_the_old_model(self):
        self.assert_refused(
            ["--epochs", 1],
            "File too large",
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9999, 9999)),
        )

    def test_divergence(self):
        self.assert_refused(["--lr", "1e30"], "diverged")

    def test_too_little_memory(self):
        self.assert_refused(["--layers", 1000, "--hidden", 8192], "out of host memory")

    @unittest.skipIf("ASAN_OPTIONS" in os.environ, "AddressSanitizer needs terabytes of address space")
    def test_too_little_address_space(self):
        def limit_to(mebibytes):
            return {"timeout": 20, "preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_AS, (mebibytes << 20,) * 2)}

        options = ["--epochs", 2, "--threads", 2]
        self.assert_refused(options, "out of host memory", **limit_to(300))
        self.train(*options, **limit_to(1000))
        for mebibytes in range(150, 650, 50):
            result = self.run_command("train", "--no-cuda", "--runs", 2, *options, **limit_to(mebibytes))
            self.assertIn(result.returncode, (0, 1), result.stderr)
