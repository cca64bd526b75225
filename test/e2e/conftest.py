import pytest
import torch

pytest.register_assert_rewrite("harness")


def pytest_addoption(parser):
    parser.addoption("--all-samples", action="store_true", help="run every OpInfo sample and dtype")


@pytest.fixture(autouse=True)
def fresh_state():
    torch.manual_seed(0)
    torch.compiler.reset()
