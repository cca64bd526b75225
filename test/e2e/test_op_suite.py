"""A fixed sample of op_suite.py, which must agree with docs/support.md."""

import pytest
import torch

from op_suite import PASSES, UNSUPPORTED, read_table, run_entry

pytestmark = pytest.mark.filterwarnings("ignore")

TABLE = read_table()
# Most are decomposed in Python, which test_ops.py does not reach.
SAMPLE = [
    *("histogram", "histogramdd", "_segment_reduce.offsets", "_batch_norm_with_update", "renorm"),
    *("masked.softmax", "signal.windows.kaiser", "special.log_ndtr", "addmm", "svd", "polar"),
]


@pytest.mark.parametrize("name", SAMPLE)
def test_entry_is_as_the_table_says(name):
    verdict, reason = run_entry(name, samples=2)
    assert verdict == TABLE[name]["cpu"], reason


@pytest.mark.parametrize("name", ["topk", "argsort", "mode", "kthvalue"])
def test_ties_pick_equal_elements(name):
    assert run_entry(name, torch.int64, samples=2) == (PASSES, None)


def test_complex_view_is_unsupported_unless_it_may_run_in_eager():
    assert run_entry("view_as_complex")[0] == UNSUPPORTED
    assert run_entry("view_as_complex", strict=False) == (PASSES, None)
