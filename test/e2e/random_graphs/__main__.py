"""The long mode: compares atenc with eager on many random graphs."""

import argparse
import os
import random
import sys
from collections import Counter

import torch

from random_graphs.graph import HPUS, MACHINES
from random_graphs.search import search

parser = argparse.ArgumentParser(prog="random_graphs", description=__doc__)
parser.add_argument("--count", type=int, default=2000, help="how many graphs")
parser.add_argument("--seed", type=int, help="the seed of the first graph; by default a fresh one")
parser.add_argument("--machine", choices=[*MACHINES, *HPUS], help="by default, CPUs at random")
arguments = parser.parse_args()

os.environ["ATENC_CACHE_DIR"] = os.devnull
torch.set_num_threads(1)
first = random.randrange(10**9) if arguments.seed is None else arguments.seed
print(f"seeds {first} to {first + arguments.count - 1}", flush=True)
counts = Counter()
for report in search(range(first, first + arguments.count), counts, arguments.machine):
    print(report, flush=True)
print(", ".join(f"{count} {what}" for what, count in counts.items()))
sys.exit(bool(counts["failed"]))
