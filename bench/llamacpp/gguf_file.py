"""Writes a Llama-type model of Hugging Face, with its byte-level BPE tokenizer, as a GGUF."""

import json
from pathlib import Path
from typing import Any

import gguf
import llama_cpp
import torch
from huggingface_hub import snapshot_download
from safetensors.torch import load_file

FILE_TYPES = {
    "f32": gguf.LlamaFileType.ALL_F32,
    "f16": gguf.LlamaFileType.MOSTLY_F16,
    "bf16": gguf.LlamaFileType.MOSTLY_BF16,
}
QUANTIZED = {"int8": llama_cpp.LLAMA_FTYPE_MOSTLY_Q8_0, "int4": llama_cpp.LLAMA_FTYPE_MOSTLY_Q4_0}


def read(path: Path) -> dict[str, Any]:
    return dict(json.loads(path.read_text()))


def add_sizes(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    rope = config.get("rope_parameters") or config
    if config.get("rope_scaling") or rope.get("rope_type", "default") != "default":
        raise SystemExit("error: scaled rotary embeddings are not supported")
    heads = config["num_attention_heads"]
    head_size = config.get("head_dim") or config["hidden_size"] // heads
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_key_length(head_size)
    writer.add_value_length(head_size)
    writer.add_rope_dimension_count(head_size)
    writer.add_rope_freq_base(rope["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def add_tokenizer(writer: gguf.GGUFWriter, folder: Path, size: int, splitter: str) -> None:
    tokenizer = read(folder / "tokenizer.json")
    if tokenizer["model"]["type"] != "BPE" or tokenizer["model"].get("byte_fallback"):
        raise SystemExit("error: only byte-level BPE tokenizers are supported")
    tokens, kinds = [f"[PAD{at}]" for at in range(size)], [gguf.TokenType.UNUSED] * size
    for text, at in tokenizer["model"]["vocab"].items():
        tokens[at], kinds[at] = text, gguf.TokenType.NORMAL
    for added in tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]], kinds[added["id"]] = added["content"], kind
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(splitter)
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)


def interleave_halves(weight: torch.Tensor, heads: int) -> torch.Tensor:
    """transformers rotates a head's two halves together; llama.cpp, its adjacent pairs."""
    return torch.unflatten(weight, 0, (heads, 2, -1)).transpose(1, 2).reshape(weight.shape)


def add_weights(writer: gguf.GGUFWriter, folder: Path, config: dict[str, Any], kind: str) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for file in sorted(folder.glob("*.safetensors")):
        for source, weight in load_file(file).items():
            name = names.get_name(source, try_suffixes=(".weight", ".bias"))
            if name is None:
                raise SystemExit(f"error: GGUF has no name for {source}")
            if (layer := source.split(".")[-2]) in heads:
                weight = interleave_halves(weight, heads[layer])
            if weight.dim() == 1 or kind == "f32":
                writer.add_tensor(name, weight.float().numpy())
            elif kind == "f16":
                writer.add_tensor(name, weight.half().numpy())
            else:
                raw = weight.bfloat16().view(torch.uint8).numpy()
                writer.add_tensor(name, raw, raw_dtype=gguf.GGMLQuantizationType.BF16)


def write(name: str, path: Path, kind: str) -> None:
    """`name` is on huggingface.co or a folder, and `kind` is in `FILE_TYPES` or `QUANTIZED`."""
    if kind in QUANTIZED:
        write(name, floats := path.with_suffix(".f16"), "f16")
        options = llama_cpp.llama_model_quantize_default_params()
        options.ftype = QUANTIZED[kind]
        if llama_cpp.llama_model_quantize(bytes(floats), bytes(path), options):
            raise SystemExit(f"error: llama.cpp failed to write {path}")
        return
    folder = Path(name)
    if not folder.is_dir():
        folder = Path(snapshot_download(name, allow_patterns=["*.json", "*.safetensors"]))
    config = read(folder / "config.json")
    if config["model_type"] != "llama":
        raise SystemExit(f"error: expects a llama, but got a {config['model_type']}")

    writer = gguf.GGUFWriter(path, "llama")
    writer.add_name(Path(name).name)
    writer.add_file_type(FILE_TYPES[kind])
    add_sizes(writer, config)
    add_tokenizer(writer, folder, config["vocab_size"], "smollm")
    add_weights(writer, folder, config, kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
