"""A fixed sample of op_suite.py, which must agree with docs/support.md."""

import pytest
import torch

from op_suite import PASSES, read_table, run_entry

pytestmark = pytest.mark.filterwarnings("ignore")

TABLE = read_table()
SAMPLE = [
    *("histogram", "histogramdd", "_segment_reduce.offsets", "_batch_norm_with_update", "renorm"),
    *("masked.softmax", "signal.windows.kaiser", "special.log_ndtr", "addmm", "svd", "polar"),
]


@pytest.mark.parametrize("target", ["cpu", "file"])
@pytest.mark.parametrize("name", SAMPLE)
def test_entry_is_as_the_table_says(name, target):
    verdict, reason = run_entry(name, samples=2, target=target)
    assert verdict == TABLE[name][target], reason


@pytest.mark.parametrize("name", ["topk", "argsort", "mode", "kthvalue"])
def test_ties_pick_equal_elements(name):
    assert run_entry(name, torch.int64, samples=2) == (PASSES, None)


@pytest.mark.parametrize("name", ["mul", "div.no_rounding_mode", "tanh", "var", "fft.ifft2", "dot"])
def test_complex_samples(name):
    assert run_entry(name, torch.complex64, samples=2) == (PASSES, None)
