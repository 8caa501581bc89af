"""Models that PyG and DGL trained give those libraries' results, on graphs that they were not trained on."""

import json
import os
from pathlib import Path

from arrays import read_npy, read_npz, safetensors_header
from harness import DEVICE, IMPORTED, CommandTest

MODELS = Path(os.environ.get("FLASHGAT_IMPORTED_DIR", IMPORTED))


class Import(CommandTest):
    def test_gives_the_results_of_the_library_that_trained_it(self):
        states = sorted(MODELS.glob("*.safetensors"))
        self.assertGreaterEqual(len(states), 7)
        for state in states:
            with self.subTest(state.stem):
                flags = json.loads(safetensors_header(state)["__metadata__"]["flags"])
                self.succeed("import", state, "--out", "model", *flags)
                outputs = ["--out", "logits.npy", "--embeddings", "embeddings.npy", "--attention", "attention.npy"]
                self.succeed("predict", "model", state.with_suffix(".npz"), "--device", DEVICE, *outputs)
                expected = read_npz(state.with_suffix(".npz"))
                for name in expected.keys() & {"logits", "embeddings", "attention"}:
                    self.assert_close(read_npy((self.folder / f"{name}.npy").read_bytes()), expected[name], 1e-4)

    def test_says_what_it_found_and_what_it_assumed(self):
        output = self.succeed("import", IMPORTED / "linear_norms.safetensors", "--out", "model").stdout
        for phrase in (
            "convs.0: 10 -> 2x5 + residual",
            "norms.1: 10 -> batch_norm, then elu",
            "ELU after encoder, ELU after norms.0",
            "slope is 0.2 (--slope)",
            "--no-self-loops",
            "--layer-norm graph",
        ):
            self.assertIn(phrase, output)

    def test_refusals_leave_the_files_alone(self):
        state = self.folder / "state.safetensors"
        state.write_bytes((IMPORTED / "gat.safetensors").read_bytes())
        self.succeed("import", state, "--out", "model")
        before = [state.read_bytes(), (self.folder / "model").read_bytes()]
        for arguments, phrase in (
            ([state, "--out", state], "would overwrite the state dict"),
            (["model", "--out", "again"], "a flashgat model already"),
            ([state, "--out", "model", "--classes", "a,b"], "has 4 outputs"),
            ([state, "--out", "model", "--activation", "gelu"], "'gelu' is not one of none, elu, relu"),
            ([state, "--out", "model", "--fill", "median"], "mean, add, min, max, mul or a number"),
            ([state, "--out", "model", "--order", "conv2,conv1"], "where the rest of the model needs"),
            ([state], "--out is required"),
        ):
            self.assert_fails(["import", *arguments], phrase)
        self.assertEqual([state.read_bytes(), (self.folder / "model").read_bytes()], before)
