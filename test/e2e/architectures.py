"""Small models outside the zoo, with seeded random weights: `ARCHITECTURES[name]()` builds one."""

import functools

import torch
import transformers as tf
from torch import nn
from torch.export import Dim
from torch.nn import functional as F

from workloads.zoo import TINY_LAYERS, TINY_TEXT, Workload, adapt, randomize

ARCHITECTURES = {}

LAYERS = TINY_LAYERS | {"num_hidden_layers": 1}
TEXT = TINY_TEXT | LAYERS | {"pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
GROUPED = TEXT | {"num_key_value_heads": 2, "head_dim": 8}
SEQ2SEQ = {"d_model": 32} | {
    f"{side}_{name}": value
    for side in ("encoder", "decoder")
    for name, value in (("layers", 1), ("attention_heads", 4), ("ffn_dim", 48))
}
WAVEFORM = LAYERS | {
    "conv_dim": (8, 8),
    "conv_kernel": (10, 3),
    "conv_stride": (5, 2),
    "num_conv_pos_embeddings": 8,
    "num_conv_pos_embedding_groups": 2,
}
HIDDEN = ["last_hidden_state"]
LOGITS = ["logits"]
BATCH = {0: Dim.AUTO}
SEQUENCE = {0: Dim.AUTO, 1: Dim.AUTO}


def text():
    ids = torch.randint(4, 101, (2, 11))
    mask = torch.ones_like(ids)
    mask[-1, -3:] = 0
    return {"input_ids": (ids, SEQUENCE), "attention_mask": (mask, SEQUENCE)}


def unmasked_text():
    return {"input_ids": text()["input_ids"]}


def translation():
    return text() | {"decoder_input_ids": (torch.randint(4, 101, (2, 7)), SEQUENCE)}


def image():
    return {"pixel_values": (torch.randn(2, 3, 32, 32), BATCH)}


def photo():
    """Of any height and width."""
    return {"pixel_values": (torch.randn(2, 3, 75, 100), {2: Dim.AUTO, 3: Dim.AUTO})}


def captioned_image():
    return text() | image()


def waveform():
    return {"input_values": (torch.randn(2, 200), SEQUENCE)}


def spectrogram():
    return {"input_values": (torch.randn(2, 24, 16), BATCH)}


def transformer(name, inputs, outputs, options=None, **settings):
    """Adds the class `name` of transformers, with `settings` as its configuration."""

    def build():
        kind = getattr(tf, name)
        return adapt(kind(kind.config_class(**settings)), inputs(), outputs, **(options or {}))

    ARCHITECTURES[name] = build


def encoder(name, inputs=text, **settings):
    transformer(name, inputs, HIDDEN, **(TEXT | settings))


def decoder(name, **settings):
    transformer(name, text, LOGITS, {"use_cache": False}, **(TEXT | settings))


def vision(name, outputs=HIDDEN, **settings):
    transformer(name, image, outputs, **settings)


encoder("RobertaModel")
encoder("DistilBertModel", hidden_dim=48)
encoder("AlbertModel", embedding_size=16)
encoder("DebertaV2Model", relative_attention=True, position_buckets=8, pos_att_type=["p2c", "c2p"])
encoder("MPNetModel")
encoder("ModernBertModel", num_hidden_layers=2, local_attention=4, cls_token_id=1, sep_token_id=2)
encoder("ConvBertModel", embedding_size=32)
transformer(
    "BartForConditionalGeneration",
    translation,
    LOGITS,
    {"use_cache": False},
    **SEQ2SEQ,
    vocab_size=101,
    max_position_embeddings=64,
)

decoder("GPTNeoXForCausalLM")
decoder("GPTJForCausalLM", rotary_dim=4)
decoder("OPTForCausalLM", ffn_dim=48, word_embed_proj_dim=16)
decoder("BloomForCausalLM")
decoder("FalconForCausalLM")
decoder("MistralForCausalLM", **GROUPED, sliding_window=4)
decoder("Qwen3ForCausalLM", **GROUPED)
decoder("Gemma2ForCausalLM", **GROUPED, sliding_window=4)
decoder("PhiForCausalLM")
decoder("MambaForCausalLM", state_size=4)
decoder("MixtralForCausalLM", **GROUPED, num_local_experts=4)
# These three compute with complex numbers.
encoder("FNetModel", inputs=unmasked_text)
decoder("Llama4ForCausalLM", **GROUPED, num_local_experts=2, intermediate_size_mlp=48)
decoder(
    "DeepseekV2ForCausalLM",
    **dict.fromkeys(["kv_lora_rank", "q_lora_rank", "v_head_dim", "moe_intermediate_size"], 8),
    **dict.fromkeys(["qk_rope_head_dim", "qk_nope_head_dim", "n_routed_experts"], 4),
    num_experts_per_tok=2,
)

vision("SwinModel", image_size=32, embed_dim=8, depths=[2, 1], num_heads=[2, 2], window_size=4)
vision("ConvNextV2Model", num_stages=2, hidden_sizes=[8, 16], depths=[1, 1])
vision("MobileNetV2Model", image_size=32, depth_multiplier=0.25)
vision(
    "EfficientNetModel",
    ["last_hidden_state", "pooler_output"],
    width_coefficient=0.25,
    depth_coefficient=0.1,
    hidden_dim=320,
)
vision("Dinov2Model", **LAYERS, image_size=48, patch_size=8)
vision("BeitModel", **LAYERS, image_size=32, patch_size=8, use_relative_position_bias=True)
vision(
    "SegformerForSemanticSegmentation",
    LOGITS,
    num_encoder_blocks=2,
    depths=[1, 1],
    sr_ratios=[2, 1],
    hidden_sizes=[8, 16],
    patch_sizes=[7, 3],
    strides=[4, 2],
    num_attention_heads=[1, 2],
    mlp_ratios=[2, 2],
    decoder_hidden_size=16,
)
vision(
    "DetrForObjectDetection",
    ["logits", "pred_boxes"],
    **SEQ2SEQ,
    num_queries=5,
    backbone_config=tf.ResNetConfig(embedding_size=8, hidden_sizes=[16, 32], depths=[1, 1]),
)
transformer("ResNetModel", photo, HIDDEN, embedding_size=8, hidden_sizes=[16, 32], depths=[1, 1])
transformer("YolosModel", photo, HIDDEN, **LAYERS, image_size=[48, 64], patch_size=8)
transformer(
    "CLIPModel",
    captioned_image,
    ["logits_per_image"],
    text_config=TEXT,
    vision_config=LAYERS | {"image_size": 32, "patch_size": 8},
    projection_dim=16,
)

transformer("Wav2Vec2ForCTC", waveform, LOGITS, **WAVEFORM)
transformer("HubertModel", waveform, HIDDEN, **WAVEFORM, feat_extract_norm="layer")
transformer("WavLMModel", waveform, HIDDEN, **WAVEFORM)
transformer("ASTModel", spectrogram, HIDDEN, **LAYERS, max_length=24, num_mel_bins=16, patch_size=4)


class Calling(nn.Module):
    """Runs `call(layers, *args)`."""

    def __init__(self, layers, call):
        super().__init__()
        self.layers = layers
        self.call = call

    def forward(self, *args):
        return self.call(self.layers, *args)


def workload(layers, args, axes=BATCH, call=lambda layers, *args: layers(*args)):
    return Workload(Calling(randomize(layers), call).eval(), args, ((axes,) * len(args),))


def architecture(build):
    ARCHITECTURES[build.__name__] = build
    return build


def padding():
    return torch.arange(7) >= torch.tensor([[7], [5], [4]])


@architecture
def nn_transformer():
    def call(layers, source, target):
        mask = nn.Transformer.generate_square_subsequent_mask(target.shape[1])
        return layers(source, target, tgt_mask=mask, tgt_is_causal=True)

    layers = nn.Transformer(16, 2, 1, 1, 24, batch_first=True)
    return workload(layers, (torch.randn(3, 7, 16), torch.randn(3, 5, 16)), SEQUENCE, call)


@architecture
def transformer_encoder():
    layer = nn.TransformerEncoderLayer(16, 2, 24, activation="gelu", batch_first=True)
    return workload(
        nn.TransformerEncoder(layer, 2),
        (torch.randn(3, 7, 16), padding()),
        SEQUENCE,
        lambda layers, x, padded: layers(x, src_key_padding_mask=padded),
    )


@architecture
def multihead_attention():
    return workload(
        nn.MultiheadAttention(16, 2, batch_first=True),
        (torch.randn(3, 7, 16), padding()),
        SEQUENCE,
        lambda layers, x, padded: layers(x, x, x, key_padding_mask=padded),
    )


def recurrent(kind, **settings):
    return workload(kind(6, 10, 2, batch_first=True, **settings), (torch.randn(3, 5, 6),))


ARCHITECTURES["lstm"] = functools.partial(recurrent, nn.LSTM, bidirectional=True)
ARCHITECTURES["gru"] = functools.partial(recurrent, nn.GRU)
ARCHITECTURES["rnn"] = functools.partial(recurrent, nn.RNN, nonlinearity="relu")


@architecture
def unet():
    def block(inputs, outputs, norm, activation):
        return nn.Sequential(nn.Conv2d(inputs, outputs, 3, padding="same"), norm, activation)

    def call(layers, x):
        top = layers["top"](x)
        middle = layers["middle"](F.max_pool2d(top, 2))
        bottom = layers["bottom"](F.avg_pool2d(middle, 2))
        middle = middle + F.interpolate(bottom, scale_factor=2, mode="bilinear")
        return layers["head"](torch.cat([layers["up"](middle), top], 1))

    layers = {
        "top": block(3, 4, nn.BatchNorm2d(4), nn.ReLU(inplace=True)),
        "middle": block(4, 8, nn.GroupNorm(2, 8), nn.SiLU(inplace=True)),
        "bottom": block(8, 8, nn.InstanceNorm2d(8), nn.LeakyReLU(inplace=True)),
        "up": nn.ConvTranspose2d(8, 4, 2, stride=2),
        "head": nn.Sequential(nn.Dropout2d(inplace=True), nn.Conv2d(8, 4, 1), nn.PixelShuffle(2)),
    }
    return workload(nn.ModuleDict(layers), (torch.randn(2, 3, 16, 16),), BATCH, call)
