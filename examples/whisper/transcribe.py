"""Transcribes a WAV file of English speech with Whisper, compiled to one file of two entries.

`encode` listens to 30 seconds and leaves their keys and values in the session. `decode` reads
tokens into a cache of its own, attends to both, and gives the likeliest next token.
"""

import argparse
import sys
import wave
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
import transformers
from torch import Tensor, nn

import atenc

MODEL = "openai/whisper-tiny"
RATE, WINDOW = 16_000, 30 * 16_000


class Whisper(nn.Module):
    """The model and its caches, each of which has keys and values for every layer."""

    heard: Tensor
    said: Tensor
    length: Tensor
    banned: Tensor

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model, config = model, model.config
        self.heads = config.decoder_attention_heads
        for name, capacity in (
            ("heard", config.max_source_positions),
            ("said", config.max_target_positions),
        ):
            shape = config.decoder_layers, 2, self.heads, capacity, config.d_model // self.heads
            self.register_buffer(name, torch.zeros(shape))
        self.register_buffer("length", torch.tensor([0]))
        self.register_buffer("banned", torch.zeros(config.vocab_size, dtype=torch.bool))
        self.banned[model.generation_config.suppress_tokens] = True

    def by_heads(self, x: Tensor) -> Tensor:
        return torch.unflatten(x, -1, (self.heads, -1)).transpose(0, 1)

    def attend(self, attention: Any, x: Tensor, cache: Tensor, mask: Tensor | None = None) -> Any:
        query = self.by_heads(attention.q_proj(x))
        heads = F.scaled_dot_product_attention(query[None], cache[:1], cache[1:], mask)[0]
        return attention.out_proj(heads.transpose(0, 1).flatten(1))

    def encode(self, features: Tensor) -> Tensor:
        audio = self.model.model.encoder(features).last_hidden_state[0]
        for cache, layer in enumerate(self.model.model.decoder.layers):
            self.heard[cache, 0] = self.by_heads(layer.encoder_attn.k_proj(audio))
            self.heard[cache, 1] = self.by_heads(layer.encoder_attn.v_proj(audio))
        return self.length.zero_().clone()

    def decode(self, tokens: Tensor) -> Any:
        decoder = self.model.model.decoder
        positions = self.length + torch.arange(tokens.shape[0])
        self.length.add_(tokens.shape[0])
        seen = torch.arange(self.said.shape[3]) <= positions[:, None]
        x = decoder.embed_tokens(tokens) + decoder.embed_positions.weight[positions]
        for cache, layer in enumerate(decoder.layers):
            normed = layer.self_attn_layer_norm(x)
            self.said[cache, 0][:, positions] = self.by_heads(layer.self_attn.k_proj(normed))
            self.said[cache, 1][:, positions] = self.by_heads(layer.self_attn.v_proj(normed))
            x = x + self.attend(layer.self_attn, normed, self.said[cache], seen)
            x = x + self.attend(
                layer.encoder_attn, layer.encoder_attn_layer_norm(x), self.heard[cache]
            )
            x = x + layer.fc2(layer.activation_fn(layer.fc1(layer.final_layer_norm(x))))
        logits = self.model.proj_out(decoder.layer_norm(x))[-1]
        return logits.masked_fill(self.banned, -torch.inf).argmax(-1, keepdim=True)


class Method(nn.Module):
    """torch.export takes a `forward`. Wrapping each method alike keeps the buffers' names alike."""

    def __init__(self, whisper: Whisper, name: str) -> None:
        super().__init__()
        self.whisper, self.name = whisper, name

    def forward(self, x: Tensor) -> Any:
        return getattr(self.whisper, self.name)(x)


@torch.no_grad()
def compile_entries(model: Any) -> atenc.Program:
    whisper, export = Whisper(model), torch.export.export
    features = torch.zeros(1, model.config.num_mel_bins, 2 * model.config.max_source_positions)
    count = {0: torch.export.Dim("count", min=1, max=model.config.max_target_positions - 1)}
    tokens = torch.zeros(2, dtype=torch.long)
    return atenc.compile(
        {
            "encode": export(Method(whisper, "encode"), (features,)),
            "decode": export(Method(whisper, "decode"), (tokens,), dynamic_shapes=(count,)),
        }
    )


def read_wav(path: str) -> Tensor:
    """One channel, at Whisper's rate."""
    with wave.open(path) as file:
        if file.getsampwidth() != 2:
            raise ValueError(f"expects 16-bit samples, but {path} has {8 * file.getsampwidth()}")
        data, rate = bytearray(file.readframes(file.getnframes())), file.getframerate()
        samples = torch.frombuffer(data, dtype=torch.int16).view(-1, file.getnchannels()) / 32768
    spectrum = torch.fft.rfft(samples.mean(1), norm="forward")
    resampled: Tensor = torch.fft.irfft(spectrum, len(samples) * RATE // rate, norm="forward")
    return resampled


def transcribe(session: atenc.Session, processor: Any, audio: Tensor, most: int) -> Iterator[int]:
    """Up to `most` tokens for each 30 seconds."""
    tokenizer = processor.tokenizer
    tokenizer.set_prefix_tokens(language="english", task="transcribe", predict_timestamps=False)
    for window in audio.split(WINDOW):
        features = processor(window.numpy(), sampling_rate=RATE, return_tensors="pt")
        session["encode"](features.input_features)
        tokens = torch.tensor(tokenizer.prefix_tokens)
        for _ in range(most):
            tokens = session["decode"](tokens)
            if tokens == tokenizer.eos_token_id:
                break
            yield int(tokens)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("audio", help="a WAV file")
    parser.add_argument("--model", default=MODEL, help="a name on huggingface.co, or a folder")
    parser.add_argument("--file", type=Path, help="the .atenc file to load, or to write if absent")
    options = parser.parse_args()
    try:
        audio = read_wav(options.audio)
        processor = transformers.WhisperProcessor.from_pretrained(options.model)
        if options.file and options.file.exists():
            program = atenc.load(options.file)
        else:
            model = transformers.WhisperForConditionalGeneration.from_pretrained(options.model)
            program = compile_entries(model)
            if options.file:
                program.save(options.file)
    except (OSError, ValueError, EOFError, wave.Error) as error:
        sys.exit(f"error: {str(error) or 'the WAV file ends early'}")
    tokens = [*transcribe(program.session(), processor, audio, most=400)]
    print(processor.decode(tokens, skip_special_tokens=True).strip())


if __name__ == "__main__":
    main()
