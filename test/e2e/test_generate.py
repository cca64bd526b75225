"""The examples that generate text, with pretrained models from huggingface.co."""

import runpy
import subprocess
import wave
from types import SimpleNamespace

import pytest
import torch
import transformers

import atenc
from harness import BIN, ROOT

example = SimpleNamespace(**runpy.run_path(str(ROOT / "examples/generate/generate.py")))
whisper = SimpleNamespace(**runpy.run_path(str(ROOT / "examples/whisper/transcribe.py")))

TOKENS = 16


@pytest.fixture(scope="module")
def smol(tmp_path_factory):
    model, tokenizer = example.download(example.MODEL, torch.float32)
    path = tmp_path_factory.mktemp("generate") / "model.atenc"
    example.compile_entries(model).save(path)
    yield SimpleNamespace(model=model, tokenizer=tokenizer, path=path)
    path.unlink()


def test_file_is_no_larger_than_the_weights(smol):
    assert smol.path.stat().st_size < 1.01 * sum(x.nbytes for x in smol.model.parameters())


def test_greedy_turns_match_eager(smol):
    chat = example.Chat(atenc.load(smol.path).session(), smol.tokenizer, temperature=0.0, top_p=0.0)
    for question in "Explain what a compiler does.", "Tell me a story about one.":
        turns = [*chat.turns, {"role": "user", "content": question}]
        prompt = smol.tokenizer.apply_chat_template(
            turns, add_generation_prompt=True, return_tensors="pt"
        )
        expected = smol.model.generate(**prompt, do_sample=False, max_new_tokens=TOKENS)
        assert [*chat.reply(question, TOKENS)] == expected[0, -TOKENS:].tolist()
    assert chat.room == example.CAPACITY - expected.shape[1]


def test_conversations_in_cpp_match_python(smol):
    prompt = smol.tokenizer.encode("Once upon a time")
    command = [BIN.parent / "examples/generate/conversations", smol.path, *map(str, prompt)]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    assert len(set(lines)) == 8

    session = atenc.load(smol.path).session(seed=5)
    logits = session["prompt"](torch.tensor([prompt]))
    for printed in lines[5].split():
        token = session["sample"](logits, torch.tensor(0.8), torch.tensor(0.9))
        assert token == int(printed)
        logits = session["next"](token)


def test_generate_with_a_static_cache_under_torch_compile():
    config = transformers.LlamaConfig(
        vocab_size=256,
        hidden_size=64,
        intermediate_size=128,
        num_hidden_layers=2,
        num_attention_heads=4,
        num_key_value_heads=2,
    )
    model, prompt = transformers.LlamaForCausalLM(config).eval(), torch.randint(256, (1, 9))
    options = {"do_sample": False, "min_new_tokens": TOKENS, "max_new_tokens": TOKENS}
    expected = model.generate(prompt, **options)

    model.generation_config.cache_implementation = "static"
    model.forward = torch.compile(
        model.forward, backend="atenc", fullgraph=True, options={"strict": True}
    )
    for _ in range(2):
        assert model.generate(prompt, **options).equal(expected)


def test_whisper_matches_eager(tmp_path):
    # A stereo chirp at another rate than Whisper's.
    seconds = torch.arange(2 * 22050) / 22050
    samples = (8000 * (2000 * seconds**2).sin()).short().repeat_interleave(2)
    with wave.open(str(tmp_path / "in.wav"), "wb") as file:
        file.setparams((2, 2, 22050, 0, "NONE", ""))
        file.writeframes(samples.numpy().tobytes())
    audio = whisper.read_wav(str(tmp_path / "in.wav"))
    assert audio.shape == (2 * whisper.RATE,)

    model = transformers.WhisperForConditionalGeneration.from_pretrained(whisper.MODEL)
    processor = transformers.WhisperProcessor.from_pretrained(whisper.MODEL)
    whisper.compile_entries(model).save(tmp_path / "whisper.atenc")
    session = atenc.load(tmp_path / "whisper.atenc").session()
    for window in audio, audio.flip(0):
        got = [*whisper.transcribe(session, processor, window, TOKENS)]
        prefix = processor.tokenizer.prefix_tokens
        features = processor(window.numpy(), sampling_rate=whisper.RATE, return_tensors="pt")
        with torch.no_grad():
            logits = model(**features, decoder_input_ids=torch.tensor([prefix + got])).logits[0]
        logits[:, model.generation_config.suppress_tokens] = -torch.inf
        expected = logits[len(prefix) - 1 :].argmax(-1).tolist()
        assert got and got == expected[:-1]
        assert len(got) == TOKENS or expected[-1] == processor.tokenizer.eos_token_id
