"""Models that are not transformers: a U-Net, a detector, a recommender and a vocoder.

They are built as the zoo's are, in the sizes "tiny" and "full", with static shapes.
"""

from itertools import pairwise
from typing import Any

import torch
import torch.nn.functional as F
import transformers as tf
from torch import Tensor, nn

from workloads.zoo import ZOO, Builder, Workload, randomize, seeded


class ResidualBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int, time: int, attends: bool) -> None:
        super().__init__()
        self.first, self.second = (
            nn.Sequential(nn.GroupNorm(8, width), nn.SiLU(), nn.Conv2d(width, outputs, 3, 1, 1))
            for width in (inputs, outputs)
        )
        self.time = nn.Linear(time, outputs)
        self.shortcut = nn.Conv2d(inputs, outputs, 1) if inputs != outputs else nn.Identity()
        self.attention = nn.Conv2d(outputs, 3 * outputs, 1) if attends else None

    def forward(self, x: Tensor, time: Tensor) -> Any:
        x = self.shortcut(x) + self.second(self.first(x) + self.time(time)[..., None, None])
        if self.attention is None:
            return x
        heads = self.attention(F.group_norm(x, 8)).flatten(2).unflatten(1, (3, 4, -1)).mT
        return x + F.scaled_dot_product_attention(*heads.unbind(1)).mT.reshape(x.shape)


class UNet(nn.Module):
    """Only the smallest images have attention."""

    def __init__(self, widths: list[int]) -> None:
        super().__init__()
        time, deepest = widths[0], widths[-1]
        self.time = nn.Sequential(nn.Linear(1, time), nn.SiLU())
        self.enter, self.leave = nn.Conv2d(4, time, 3, 1, 1), nn.Conv2d(time, 4, 3, 1, 1)
        pairs = list(pairwise([time, *widths]))
        self.down = nn.ModuleList(ResidualBlock(a, b, time, b == deepest) for a, b in pairs)
        self.shrink = nn.ModuleList(nn.Conv2d(b, b, 3, 2, 1) for _, b in pairs)
        self.middle = ResidualBlock(deepest, deepest, time, attends=True)
        self.up = nn.ModuleList(ResidualBlock(2 * b, a, time, b == deepest) for a, b in pairs[::-1])

    def forward(self, x: Tensor, step: Tensor) -> Any:
        x, time, skips = self.enter(x), self.time(step), []
        for block, shrink in zip(self.down, self.shrink, strict=True):
            skips.append(block(x, time))
            x = shrink(skips[-1])
        x = self.middle(x, time)
        for block in self.up:
            x = block(torch.cat([F.interpolate(x, scale_factor=2), skips.pop()], 1), time)
        return self.leave(x)


def unit(inputs: int, outputs: int, taps: int = 1, stride: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, taps, stride, taps // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.SiLU())


class CrossStage(nn.Module):
    """Half of the channels go through a bottleneck, and all that was seen is concatenated."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        half = outputs // 2
        self.split, self.merge = unit(inputs, outputs), unit(3 * half, outputs)
        self.bottleneck = nn.Sequential(unit(half, half, 3), unit(half, half, 3))

    def forward(self, x: Tensor) -> Any:
        kept, taken = self.split(x).chunk(2, 1)
        return self.merge(torch.cat([kept, taken, taken + self.bottleneck(taken)], 1))


class Detector(nn.Module):
    """Gives a box and the scores of each class, for every cell of three scales."""

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        widths = [width << stage for stage in range(5)]
        self.stem = unit(3, width, 3, 2)
        self.stages = nn.ModuleList(
            nn.Sequential(unit(w // 2, w, 3, 2), CrossStage(w, w)) for w in widths[1:]
        )
        self.pyramid = unit(4 * widths[4], widths[4])
        self.neck = nn.ModuleList(CrossStage(3 * w, w) for w in (widths[3], widths[2]))
        self.heads = nn.ModuleList(
            nn.Sequential(unit(w, widths[2], 3), nn.Conv2d(widths[2], 4 + classes, 1))
            for w in widths[:1:-1]
        )

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        features = [self.stem(x)]
        for stage in self.stages:
            features.append(stage(features[-1]))
        pooled = [features.pop()]
        for _ in range(3):
            pooled.append(F.max_pool2d(pooled[-1], 5, 1, 2))
        scales = [self.pyramid(torch.cat(pooled, 1))]
        for stage in self.neck:
            larger = F.interpolate(scales[-1], scale_factor=2)
            scales.append(stage(torch.cat([larger, features.pop()], 1)))
        cells = torch.cat([h(x).flatten(2) for h, x in zip(self.heads, scales, strict=True)], 2)
        return F.softplus(cells[:, :4]), cells[:, 4:].sigmoid()


def perceptron(*widths: int) -> nn.Module:
    layers = (nn.Linear(a, b) for a, b in pairwise(widths))
    return nn.Sequential(*(part for layer in layers for part in (nn.ReLU(), layer)))[1:]


class Recommender(nn.Module):
    """Scores the products of each pair of pooled embeddings."""

    def __init__(self, tables: int, rows: int, width: int) -> None:
        super().__init__()
        self.bags = nn.ModuleList(nn.EmbeddingBag(rows, width, mode="sum") for _ in range(tables))
        self.bottom = perceptron(13, 8 * width, 4 * width, width)
        self.top = perceptron(width + tables * (tables + 1) // 2, 8 * width, 4 * width, 1)

    def forward(self, dense: Tensor, ids: Tensor) -> Tensor:
        dense = self.bottom(dense)
        pooled = [bag(each) for bag, each in zip(self.bags, ids, strict=True)]
        vectors = torch.stack([dense, *pooled], 1)
        first, second = torch.tril_indices(vectors.shape[1], vectors.shape[1], -1)
        pairs = (vectors @ vectors.mT)[:, first, second]
        return torch.sigmoid(self.top(torch.cat([dense, pairs / dense.shape[1]], 1)))


@seeded
def unet(tiny: bool) -> Workload:
    """A diffusion step. Full: 128 to 384 channels, on latents of 64x64."""
    model, side = (UNet([8, 32]), 16) if tiny else (UNet([128, 256, 384]), 64)
    return Workload(randomize(model).eval(), (torch.randn(1, 4, side, side), torch.rand(1, 1)))


@seeded
def detector(tiny: bool) -> Workload:
    """In the manner of YOLO. Full: 80 classes, on one 640x640 image."""
    model, side = (Detector(4, 3), 64) if tiny else (Detector(16, 80), 640)
    return Workload(randomize(model).eval(), (torch.randn(1, 3, side, side),))


@seeded
def recommender(tiny: bool) -> Workload:
    """In the manner of DLRM. Full: 26 tables of 40,000 rows, and 512 samples with bags of 20."""
    tables, rows, width, batch, bag = (3, 50, 8, 5, 4) if tiny else (26, 40_000, 64, 512, 20)
    inputs = torch.randn(batch, 13), torch.randint(rows, (tables, batch, bag))
    return Workload(randomize(Recommender(tables, rows, width)).eval(), inputs)


@seeded
def vocoder(tiny: bool) -> Workload:
    """HiFi-GAN. Full: SpeechT5's, for one second of speech."""
    small = {
        "upsample_initial_channel": 16,
        "upsample_rates": [4, 2],
        "upsample_kernel_sizes": [8, 4],
    }
    config = tf.SpeechT5HifiGanConfig(**(small if tiny else {}))
    spectrogram = torch.randn(1, 5 if tiny else 63, config.model_in_dim)
    return Workload(randomize(tf.SpeechT5HifiGan(config)).eval(), (spectrogram,))


APPLICATIONS: dict[str, Builder] = {
    "unet": unet,
    "detector": detector,
    "recommender": recommender,
    "vocoder": vocoder,
}
MODELS = ZOO | APPLICATIONS
