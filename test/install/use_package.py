"""Runs LLaVA with an installed package, in a folder that holds the example's files."""

import sys

import torch
from safetensors.torch import load_file

exported = torch.export.load("llava.pt2")
args, kwargs = exported.example_inputs
expected = load_file("expected.safetensors")["output_0"]

with torch.no_grad():
    compiled = torch.compile(exported.module(), backend="atenc", options={"strict": True})
    results = [compiled(*args, **kwargs)]
# The entry point has imported it.
results.append(sys.modules["atenc"].compile("llava.pt2")(*args, **kwargs))
for result in results:
    torch.testing.assert_close(result, expected, rtol=1e-3, atol=1e-4)
