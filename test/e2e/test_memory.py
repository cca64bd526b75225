"""How much memory a run needs."""

import subprocess
import sys

import torch

import atenc
from harness import export

COUNT = 1 << 22

# In a new process, because memory that an earlier test freed would serve the run unseen.
MEASURE = f"""
import re, sys, torch, atenc
from pathlib import Path

def resident(field):
    return 1024 * int(re.search(field + r":\\s+(\\d+)", Path("/proc/self/status").read_text())[1])

torch.set_num_threads(2)
program = atenc.load(sys.argv[1])
# Nothing large is freed before the run, so the peak so far is the present size.
args = torch.ones({COUNT}), torch.zeros({COUNT}, dtype=torch.bool), torch.ones({COUNT})
args[1][::2] = True
before = resident("VmRSS")
result = program(*args)
print(resident("VmHWM") - before)
"""


def test_masked_scatter_stores_no_index_tensor(tmp_path):
    args = torch.ones(COUNT), torch.zeros(COUNT, dtype=torch.bool), torch.ones(COUNT)
    atenc.compile(export(torch.masked_scatter, *args)).save(tmp_path / "model.atenc")
    growth = int(subprocess.check_output([sys.executable, "-c", MEASURE, tmp_path / "model.atenc"]))
    assert abs(growth - args[0].nbytes) < 1 << 20
