import pytest
import torch

pytest.register_assert_rewrite("harness")


def pytest_addoption(parser):
    parser.addoption("--all-samples", action="store_true", help="run every OpInfo sample and dtype")


@pytest.fixture(autouse=True, scope="session")
def own_kernel_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ATENC_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True)
def fresh_state():
    torch.manual_seed(0)
    torch.compiler.reset()


@pytest.fixture
def without_gradients():
    with torch.no_grad():
        yield
