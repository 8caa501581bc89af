import os

import pytest
import torch


def pytest_report_header():
    return f"torch {torch.__version__}"


@pytest.fixture
def cuda():
    if "FLASHGAT_REQUIRE_CUDA" not in os.environ and not torch.cuda.is_available():
        pytest.skip("torch has no GPU here")
    return torch.device("cuda")


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    return request.getfixturevalue("cuda") if request.param == "cuda" else torch.device("cpu")


@pytest.fixture(params=["GATConv", "GATv2Conv"])
def kind(request):
    return request.param


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
