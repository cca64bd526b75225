"""examples/generate, with a pretrained model from huggingface.co."""

import itertools
import runpy
from types import SimpleNamespace

from harness import ROOT

example = SimpleNamespace(**runpy.run_path(str(ROOT / "examples/generate/generate.py")))

TOKENS = 32


def test_greedy_tokens_match_eager():
    model, tokenizer = example.download(example.MODEL)
    prompts = [example.encode(tokenizer, text) for text in (example.PROMPT, "Tell me a story.")]
    expected = [
        model.generate(prompt, do_sample=False, max_new_tokens=TOKENS)[0, prompt.shape[1] :]
        for prompt in prompts
    ]
    assert [len(tokens) for tokens in expected] == [TOKENS, TOKENS]

    # The second prompt finds the first one's keys and values in the cache.
    program = example.compile_with_cache(model)
    for prompt, tokens in zip(prompts, expected, strict=True):
        assert list(itertools.islice(example.generate(program, prompt), TOKENS)) == tokens.tolist()
