"""Exports Whisper as one program from samples to tokens, which `atenc-run` runs with no Python.

The program takes up to 30 seconds of one channel at 16 kHz. It computes their log-mel spectrogram,
encodes that, and decodes in a loop until the end of the text.
"""

import argparse
from typing import Any

import torch
import torch.nn.functional as F
import transformers
from torch import Tensor, nn

MODEL = "openai/whisper-tiny"


class Transcriber(nn.Module):
    filters: Tensor
    start: Tensor
    banned: Tensor

    def __init__(self, model: Any, processor: Any, most: int) -> None:
        super().__init__()
        self.model, self.features, tokenizer = (
            model,
            processor.feature_extractor,
            processor.tokenizer,
        )
        self.heads = model.config.decoder_attention_heads
        tokenizer.set_prefix_tokens(language="english", task="transcribe", predict_timestamps=False)
        self.prefix, self.end = len(tokenizer.prefix_tokens), tokenizer.eos_token_id
        self.register_buffer("start", torch.tensor(tokenizer.prefix_tokens + [self.end] * most))
        self.register_buffer("filters", torch.tensor(self.features.mel_filters).float().T.clone())
        self.register_buffer("banned", torch.zeros(model.config.vocab_size, dtype=torch.bool))
        self.banned[model.generation_config.suppress_tokens] = True

    def log_mel(self, samples: Tensor) -> Any:
        padded = F.pad(samples, (0, self.features.n_samples - samples.shape[0]))
        length, hop = self.features.n_fft, self.features.hop_length
        spectra = padded.stft(length, hop, window=torch.hann_window(length), return_complex=True)
        decades = (self.filters @ spectra[:, :-1].abs().square()).clamp(min=1e-10).log10()
        return (decades.maximum(decades.max() - 8) + 4) / 4

    def keys_and_values(self, attention: Any, x: Tensor) -> Any:
        both = torch.stack([attention.k_proj(x), attention.v_proj(x)])
        return torch.unflatten(both, -1, (self.heads, -1)).transpose(1, 2).contiguous()

    def attend(self, attention: Any, x: Tensor, cache: Tensor, mask: Tensor | None = None) -> Any:
        query = attention.q_proj(x).view(1, self.heads, 1, -1)
        heads = F.scaled_dot_product_attention(query, cache[:1], cache[1:], mask)
        return attention.out_proj(heads.reshape(1, -1))

    def forward(self, samples: Tensor) -> Tensor:
        """The tokens after the prefix, padded with the one that ends a text."""
        decoder, capacity = self.model.model.decoder, len(self.start)
        audio = self.model.model.encoder(self.log_mel(samples)[None]).last_hidden_state[0]
        heard = [self.keys_and_values(layer.encoder_attn, audio) for layer in decoder.layers]

        def goes_on(at: Tensor, tokens: Tensor, *_: Tensor) -> Any:
            return ((at + 1 < capacity) & (tokens[at] != self.end)).all()

        def step(at: Tensor, tokens: Tensor, *caches: Tensor) -> tuple[Tensor, ...]:
            x = decoder.embed_tokens(tokens[at]) + decoder.embed_positions.weight[at]
            seen, said = torch.arange(capacity) <= at[:, None], []
            for layer, cache, memory in zip(decoder.layers, caches, heard, strict=True):
                normed = layer.self_attn_layer_norm(x)
                said.append(cache.index_copy(2, at, self.keys_and_values(layer.self_attn, normed)))
                x = x + self.attend(layer.self_attn, normed, said[-1], seen)
                x = x + self.attend(layer.encoder_attn, layer.encoder_attn_layer_norm(x), memory)
                x = x + layer.fc2(layer.activation_fn(layer.fc1(layer.final_layer_norm(x))))
            logits = self.model.proj_out(decoder.layer_norm(x)).masked_fill(self.banned, -torch.inf)
            token = torch.where(at + 1 < self.prefix, tokens[at + 1], logits.argmax(-1))
            return at + 1, tokens.index_copy(0, at + 1, token), *said

        empty = [torch.zeros(2, self.heads, capacity, each.shape[-1]) for each in heard]
        carried = torch.zeros(1, dtype=torch.long), self.start.clone(), *empty
        tokens: Tensor = torch.while_loop(goes_on, step, carried)[1]
        return tokens[self.prefix :]


@torch.no_grad()
def export(model: Any, processor: Any, most: int) -> torch.export.ExportedProgram:
    length = {0: torch.export.Dim("length", max=processor.feature_extractor.n_samples)}
    transcriber = Transcriber(model, processor, most)
    return torch.export.export(transcriber, (torch.zeros(16_000),), dynamic_shapes=(length,))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", help="the .pt2 file to write")
    parser.add_argument("--model", default=MODEL, help="a name on huggingface.co, or a folder")
    parser.add_argument("--tokens", type=int, default=224, help="the most that it decodes")
    options = parser.parse_args()
    model = transformers.WhisperForConditionalGeneration.from_pretrained(options.model)
    processor = transformers.WhisperProcessor.from_pretrained(options.model)
    torch.export.save(export(model, processor, options.tokens), options.file)


if __name__ == "__main__":
    main()
