"""Times the language model of examples/generate in tokens a second, beside llama.cpp if present.

Contenders take turns, and each figure is the median of the rounds. llama.cpp gets the better of its
two attention routines, and Q8_0 or Q4_0 for int8 or int4. Let pip build it from source, for this
processor.
"""

import argparse
import re
import runpy
import subprocess
import tempfile
import time
import warnings
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Protocol

import torch
from torch import Tensor

import atenc
from command_line import ROOT

example = SimpleNamespace(**runpy.run_path(str(ROOT / "examples/generate/generate.py")))

QUANTIZED = ("int8", "int4")
DTYPES = {"bf16": torch.bfloat16} | dict.fromkeys(("f32", *QUANTIZED), torch.float32)
PROMPT, GENERATED, DEPTH, BATCH = 512, 32, 1024, 8
CASES = (f"prompt of {PROMPT}", "decode", f"decode after {DEPTH}", f"decode {BATCH} sequences")
TOKENS = 1000 + torch.arange(BATCH * (DEPTH + GENERATED)).view(BATCH, -1) * 7919 % 30000


class Contender(Protocol):
    def reset(self) -> None: ...
    def read(self, tokens: Tensor) -> object: ...


class Atenc:
    def __init__(self, model: Any, batch: int, most_divergence: float) -> None:
        self.program: atenc.Program = example.compile_entries(model, batch)
        self.reset()
        tokens = TOKENS[:batch, :9]
        self.read(tokens[:, :-1])
        got, want = self.read(tokens[:, -1:]), model(tokens).logits[:, -1].float()
        divergence = (want.softmax(-1) * (want.log_softmax(-1) - got.log_softmax(-1))).sum(-1).max()
        if not divergence < most_divergence:
            raise SystemExit(f"error: the logits differ from eager's: KL divergence {divergence}")

    def reset(self) -> None:
        self.session = self.program.session()

    def read(self, tokens: Tensor) -> Any:
        return self.session["next" if tokens.shape[1] == 1 else "prompt"](tokens)


def rate(contender: Contender, tokens: Tensor, step: int) -> float:
    parts = [part.contiguous() for part in tokens.split(step, 1)]
    start = time.perf_counter()
    for part in parts:
        contender.read(part)
    return tokens.numel() / (time.perf_counter() - start)


def one_round(single: Contender, batched: Contender) -> list[float]:
    """The rate of each of `CASES`."""
    time.sleep(0.25)  # Lets the previous contender's spinning threads go to sleep.
    single.reset()
    decode = rate(single, TOKENS[:1, :GENERATED], 1)
    single.reset()
    prompt = rate(single, TOKENS[:1, :PROMPT], PROMPT)
    single.read(TOKENS[:1, PROMPT:DEPTH])
    at_depth = rate(single, TOKENS[:1, DEPTH:], 1)
    batched.reset()
    return [prompt, decode, at_depth, rate(batched, TOKENS[:, :GENERATED], 1)]


def in_llama_cpp(name: str, dtype: str, folder: Path) -> list[tuple[Contender, Contender]]:
    if not find_spec("llama_cpp"):
        print("llama.cpp is not installed: pip install --group llama")
        return []
    from llamacpp import contender, gguf_file

    gguf_file.write(name, folder / "model.gguf", dtype)

    def make(batch: int, flash: bool) -> Contender:
        threads = torch.get_num_threads()
        return contender.Llama(folder / "model.gguf", batch, example.CAPACITY, threads, flash)

    return [(make(1, flash), make(BATCH, flash)) for flash in (False, True)]


def bandwidth() -> float:
    """In bytes a second, as `--profile` measures it."""
    command = [ROOT / "build/bin/atenc", "run", ROOT / "examples/llava/llava.pt2", "--profile"]
    threads = f"--threads={torch.get_num_threads()}"
    report = subprocess.run(
        [*map(str, command), threads], capture_output=True, text=True, check=True
    )
    return float(re.findall(r"bandwidth ([\d.]+) GB/s", report.stdout)[-1]) * 1e9


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--model", default=example.MODEL, help="a name on huggingface.co, or a folder"
    )
    parser.add_argument("--dtype", choices=DTYPES, default="bf16")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    warnings.simplefilter("ignore")

    model, _ = example.download(options.model, DTYPES[options.dtype])
    most_divergence = 0.02
    if options.dtype in QUANTIZED:
        example.quantize(model, options.dtype)
        # Eager's own logits move by up to 0.1 if one activation rounds the other way.
        most_divergence = 0.25
    with tempfile.TemporaryDirectory() as folder:
        single = Atenc(model, 1, most_divergence)
        single.program.save(Path(folder, "model.atenc"))
        file_bytes = Path(folder, "model.atenc").stat().st_size
        pairs = [
            (single, Atenc(model, BATCH, most_divergence)),
            *in_llama_cpp(options.model, options.dtype, Path(folder)),
        ]
        rounds = torch.tensor([[one_round(*pair) for pair in pairs] for _ in range(options.rounds)])
    ours, *theirs = rounds.median(0).values.tolist()

    print(f"tokens a second on {torch.get_num_threads()} threads")
    print(f"{'':20}{'atenc':>10}" + (f"{'llama.cpp':>10}{'ratio':>10}" if theirs else ""))
    for case, own, *peers in zip(CASES, ours, *theirs, strict=True):
        beside = f"{max(peers):10.1f}{own / max(peers):10.2f}" if peers else ""
        print(f"{case:20}{own:10.1f}{beside}")
    streamed = ours[1] * file_bytes
    limit = max(bandwidth() for _ in range(options.rounds))
    print(
        f"decoding streams {streamed / 1e9:.1f} GB/s, {streamed / limit:.0%} of {limit / 1e9:.1f}"
    )
    print(f"{BATCH} sequences give {ours[3] / ours[1]:.2f} times the tokens of one")


if __name__ == "__main__":
    main()
