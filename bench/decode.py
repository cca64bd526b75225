"""Times one token of decoding the language model of examples/generate, in f32 and bf16."""

import itertools
import runpy
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

import torch
import torch._inductor.config
import transformers
from torch import Tensor
from transformers.integrations.executorch import TorchExportableModuleWithStaticCache

import timing
from command_line import ROOT

example = SimpleNamespace(**runpy.run_path(str(ROOT / "examples/generate/generate.py")))

DTYPES = {"f32": torch.float32, "bf16": torch.bfloat16}
TOKENS = 16

Step = Callable[..., Tensor]
"""Gives the logits of `input_ids`, which stand at `cache_position`."""


def with_growing_cache(model: Any) -> Step:
    """Eager's usual way, in which it attends to no more than the tokens so far."""
    cache = transformers.DynamicCache(config=model.config)

    def step(input_ids: Tensor, cache_position: Tensor) -> Tensor:
        if (start := int(cache_position[0])) < cache.get_seq_length():
            cache.crop(start)
        logits: Tensor = model(input_ids, past_key_values=cache, use_cache=True).logits
        return logits

    return step


def prepare(name: str) -> timing.Calls:
    exact, tokenizer = example.download(example.MODEL)
    prompt = example.encode(tokenizer, example.PROMPT)
    start = prompt.shape[1]
    # All are fed the same text, which rounding could otherwise lead apart.
    text = exact.generate(prompt, do_sample=False, min_new_tokens=TOKENS, max_new_tokens=TOKENS)
    expected = exact(text).logits[:, start:]
    tokens = [
        {"input_ids": text[:, at : at + 1].clone(), "cache_position": torch.tensor([at])}
        for at in range(start, start + TOKENS)
    ]

    model = transformers.AutoModelForCausalLM.from_pretrained(example.MODEL, dtype=DTYPES[name])
    eager = with_growing_cache(model)
    program = example.compile_with_cache(model)
    static = TorchExportableModuleWithStaticCache(model, 1, example.CACHE_LENGTH)
    # Inductor compiles for one token only, and shares its cache with the module.
    for reads_prompt in (eager, static, program):
        reads_prompt(input_ids=prompt, cache_position=torch.arange(start))
    steps: dict[str, Step] = {"eager": eager, "inductor": torch.compile(static), "atenc": program}

    errors = {
        label: float((torch.cat([step(**token) for token in tokens], 1) - expected).abs().max())
        for label, step in steps.items()
    }
    for label, error in errors.items():
        if not error <= 1e-3 + 2 * errors["eager"]:
            raise SystemExit(f"error: {label} is further than eager from f32's logits: {errors}")

    def decode(step: Step, turns: "itertools.cycle[dict[str, Tensor]]") -> int:
        return int(step(**next(turns))[:, -1].argmax())

    return {label: partial(decode, step, itertools.cycle(tokens)) for label, step in steps.items()}


if __name__ == "__main__":
    torch._inductor.config.freezing = True
    timing.main(__doc__, DTYPES, prepare)
