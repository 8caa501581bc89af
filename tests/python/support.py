import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
import torch

import flashgat


def pyg():
    return pytest.importorskip("torch_geometric")


def shared_folder():
    shared = Path(os.environ.get("FLASHGAT_SHARED_DIR", Path(__file__).resolve().parents[3] / "shared"))
    if not (shared / "golden").is_dir():
        pytest.skip(f"no real data in {shared}; set FLASHGAT_SHARED_DIR")
    return shared


def cora():
    return pyg().io.read_planetoid_data(str(shared_folder() / "data/planetoid"), "cora")


def twins(kind, *arguments, device="cpu", **options):
    """Our layer, and PyG's in float64 with the same parameters, none of which is zero."""
    ours = getattr(flashgat, kind)(*arguments, **options)
    theirs = getattr(pyg().nn, kind)(*arguments, **options)
    for parameter in ours.parameters():
        parameter.data.add_(0.1 * torch.randn_like(parameter))
    theirs.load_state_dict(ours.state_dict(), strict=True)
    ours.load_state_dict(theirs.state_dict(), strict=True)
    return ours.to(device), theirs.double()


def random_graph(nodes=30, edges=120, width=5, device="cpu"):
    return torch.randn(nodes, width).to(device), torch.randint(nodes, (2, edges)).to(device)


def assert_near(actual, expected, tolerance=1e-4, what="the result"):
    """Each element is within `tolerance` of the largest expected one, or of 1 if that is more."""
    assert actual.shape == expected.shape, what
    if expected.numel():
        error = (actual.detach().cpu().double() - expected.detach().cpu().double()).abs().max()
        assert error <= tolerance * max(1, float(expected.detach().double().abs().max())), (
            f"{what} is off by {error:.3g}"
        )


def gradients(layer, output, *inputs):
    torch.manual_seed(1)
    return torch.autograd.grad(output, [*inputs, *layer.parameters()], torch.randn(output.shape).to(output))


def assert_all_near(actual, expected, tolerance=1e-4):
    for index, pair in enumerate(zip(actual, expected, strict=True)):
        assert_near(*pair, tolerance, f"result {index}")


def run_python(source, *arguments):
    command = [sys.executable, "-B", "-c", textwrap.dedent(source), *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
    assert result.returncode == 0, result.stderr
    return result.stdout
