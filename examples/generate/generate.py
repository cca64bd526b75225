"""Compiles a language model from huggingface.co once, and generates text with it.

The key-value cache is in the model's buffers, which the compiled program keeps from call to call.
The number of tokens is a dynamic size, so one program reads the prompt and then each new token.
"""

import argparse
import itertools
import sys
import time
from collections.abc import Iterator
from typing import Any

import torch
import transformers
from torch import Tensor
from transformers.integrations.executorch import TorchExportableModuleWithStaticCache

import atenc

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPT = "Explain what a compiler does."
CACHE_LENGTH = 256


def download(name: str) -> tuple[Any, Any]:
    """A model in float32, and its tokenizer."""
    try:
        model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
        return model, transformers.AutoTokenizer.from_pretrained(name)
    except OSError as error:
        raise OSError(f"cannot load {name} from huggingface.co or a folder: {error}") from error


def encode(tokenizer: Any, text: str) -> Tensor:
    """A batch of one prompt, which for a chat model is the user's turn."""
    if tokenizer.chat_template:
        turns = [{"role": "user", "content": text}]
        text = tokenizer.apply_chat_template(turns, tokenize=False, add_generation_prompt=True)
    return torch.tensor([tokenizer.encode(text, add_special_tokens=not tokenizer.chat_template)])


def compile_with_cache(model: Any) -> atenc.Program:
    """A program that takes tokens and their positions in the cache, and gives their logits."""
    model.generation_config.use_cache = True
    model.generation_config.cache_implementation = "static"
    module = TorchExportableModuleWithStaticCache(model, batch_size=1, max_cache_len=CACHE_LENGTH)
    length = torch.export.Dim("length", min=1, max=CACHE_LENGTH - 1)
    inputs = {"input_ids": torch.zeros(1, 2, dtype=torch.long), "cache_position": torch.arange(2)}
    shapes = {"input_ids": {1: length}, "cache_position": {0: length}}
    with torch.no_grad():
        return atenc.compile(torch.export.export(module, (), inputs, dynamic_shapes=shapes))


def generate(program: atenc.Program, prompt: Tensor) -> Iterator[int]:
    """The likeliest token, again and again, until the cache is full."""
    tokens, start = prompt, 0
    while (end := start + tokens.shape[1]) <= CACHE_LENGTH:
        logits = program(input_ids=tokens, cache_position=torch.arange(start, end))
        tokens, start = logits[:, -1:].argmax(-1), end
        yield int(tokens)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompt", nargs="?", default=PROMPT)
    parser.add_argument("--model", default=MODEL, help="a name on huggingface.co, or a folder")
    parser.add_argument("--tokens", type=int, default=64, help="the most tokens to generate")
    options = parser.parse_args()
    if options.tokens < 1:
        parser.error(f"expects at least one token, but got {options.tokens}")

    try:
        model, tokenizer = download(options.model)
    except OSError as error:
        sys.exit(f"error: {error}")
    prompt = encode(tokenizer, options.prompt)
    if not 0 < prompt.shape[1] < CACHE_LENGTH:
        parser.error(f"expects 1 to {CACHE_LENGTH - 1} tokens of prompt, but got {prompt.shape[1]}")
    program = compile_with_cache(model)

    streamer = transformers.TextStreamer(tokenizer, skip_special_tokens=True)
    times = []
    for token in itertools.islice(generate(program, prompt), options.tokens):
        times.append(time.perf_counter())
        streamer.put(torch.tensor([token]))
        if token == tokenizer.eos_token_id:
            break
    streamer.end()
    if len(times) > 1:
        each = (times[-1] - times[0]) / (len(times) - 1)
        print(f"{len(times)} tokens, {each * 1e3:.1f} ms each after the first", file=sys.stderr)


if __name__ == "__main__":
    main()
