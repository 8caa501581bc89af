import os

import pytest
import torch


def pytest_report_header():
    return f"torch {torch.__version__}"


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    wanted = os.environ.get("FLASHGAT_TEST_DEVICE")
    if request.param == "cuda" and wanted != "cuda" and not torch.cuda.is_available():
        pytest.skip("torch has no GPU here")
    return torch.device(request.param)


@pytest.fixture
def cuda():
    if os.environ.get("FLASHGAT_TEST_DEVICE") != "cuda" and not torch.cuda.is_available():
        pytest.skip("torch has no GPU here")
    return torch.device("cuda")


@pytest.fixture(params=["GATConv", "GATv2Conv"])
def kind(request):
    return request.param


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
