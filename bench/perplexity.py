"""What each of torchao's recipes costs a language model in perplexity, in eager and in atenc."""

import argparse
import copy
import runpy
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor, nn
from torchao import quantization as ao

import atenc
from command_line import ROOT

example = SimpleNamespace(**runpy.run_path(str(ROOT / "examples/generate/generate.py")))

WINDOWS, LENGTH = 8, 500
GROUPS = ao.PerGroup(32)
INT4 = torch.int4  # type: ignore[attr-defined]


def in_layers(config: Any, model: Any) -> None:
    """Applies `config` to the layers. The embedding and the output layer get weights of int8."""
    head = model.get_output_embeddings()
    ao.quantize_(model, config, lambda x, _: isinstance(x, nn.Linear) and x is not head)
    table = ao.IntxWeightOnlyConfig(torch.int8, GROUPS)
    ao.quantize_(model, table, lambda x, _: x is head or isinstance(x, nn.Embedding))


RECIPES: dict[str, Callable[[Any], object]] = {
    "f32": lambda _: None,
    "int8 weights by channel": partial(in_layers, ao.Int8WeightOnlyConfig()),
    "int8": partial(example.quantize, weights="int8"),
    "int4 weights": partial(in_layers, ao.IntxWeightOnlyConfig(INT4, GROUPS)),
    "int4": partial(example.quantize, weights="int4"),
}


class Losses(nn.Module):
    """The negative log-likelihood of each token but the first."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, tokens: Tensor) -> Tensor:
        logits = self.model(tokens[None], use_cache=False).logits[0]
        return nn.functional.cross_entropy(logits[:-1], tokens[1:], reduction="none")


def perplexity(losses: Callable[[Tensor], Any], windows: Tensor) -> float:
    return float(torch.cat([losses(window) for window in windows]).mean().exp())


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=example.MODEL, help="a name on huggingface.co")
    parser.add_argument("--text", type=Path, default="/usr/share/common-licenses/GPL-3")
    parser.add_argument("--only", nargs="+", choices=RECIPES, default=list(RECIPES))
    options = parser.parse_args()
    warnings.simplefilter("ignore")

    original, tokenizer = example.download(options.model, torch.float32)
    tokens = tokenizer.encode(" ".join(options.text.read_text().split()))[: WINDOWS * LENGTH]
    if len(tokens) < WINDOWS * LENGTH:
        raise SystemExit(
            f"error: expects {WINDOWS * LENGTH} tokens, but the text has {len(tokens)}"
        )
    windows = torch.tensor(tokens).view(WINDOWS, LENGTH)

    print(f"{'':24}{'MiB':>8}{'eager':>10}{'atenc':>10}")
    for name in options.only:
        RECIPES[name](model := copy.deepcopy(original))
        program = atenc.compile(torch.export.export(Losses(model), (windows[0],)))
        with tempfile.TemporaryDirectory() as folder:
            program.save(path := Path(folder, "model.atenc"))
            mib = path.stat().st_size / 2**20
        eager, ours = (perplexity(each, windows) for each in (Losses(model), program))
        print(f"{name:24}{mib:8.1f}{eager:10.2f}{ours:10.2f}", flush=True)


if __name__ == "__main__":
    main()
