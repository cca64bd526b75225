"""Times Fourier transforms, batches of small factorisations and complex arithmetic."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, fft, linalg

import timing


def log_spectrum(samples: Tensor) -> Any:
    return samples.stft(400, 160, window=torch.hann_window(400), return_complex=True).abs().log1p()


def rotary(x: Tensor, angles: Tensor) -> Tensor:
    turns = torch.polar(torch.ones_like(angles), angles)
    return torch.view_as_real(torch.view_as_complex(x) * turns)


def noise(*shape: int, dtype: torch.dtype = torch.float32) -> Callable[[], Tensor]:
    return partial(torch.randn, shape, dtype=dtype)


def covariances(count: int, size: int) -> Callable[[], Tensor]:
    def draw() -> Tensor:
        a = torch.randn(count, size, size)
        return a @ a.mT + torch.eye(size)

    return draw


CASES: dict[str, tuple[Any, ...]] = {
    "stft 30 s": (log_spectrum, noise(480_000)),
    "rfft 512x1024": (fft.rfft, noise(512, 1024)),
    "fft 256x1009": (fft.fft, noise(256, 1009, dtype=torch.complex64)),
    "fft 2**20": (fft.fft, noise(1 << 20, dtype=torch.complex64)),
    "rfft2 16x256x256": (fft.rfft2, noise(16, 256, 256)),
    "rotary 32x512x128": (rotary, noise(32, 512, 64, 2), noise(512, 64)),
    "cholesky 4096x8x8": (linalg.cholesky, covariances(4096, 8)),
    "inv 4096x4x4": (linalg.inv, covariances(4096, 4)),
    "solve 1024x16x16": (linalg.solve, covariances(1024, 16), noise(1024, 16, 4)),
    "qr 1024x8x8": (linalg.qr, noise(1024, 8, 8)),
    "svd 4096x3x3": (linalg.svd, noise(4096, 3, 3)),
    "eigh 1024x8x8": (linalg.eigh, covariances(1024, 8)),
}


def prepare(name: str) -> timing.Calls:
    fn, *draws = CASES[name]
    inputs = [draw() for draw in draws]
    versions = {
        "eager": fn,
        "inductor": torch.compile(lambda *args: fn(*args)),
        "atenc": torch.compile(lambda *args: fn(*args), backend="atenc", options={"strict": True}),
    }
    return {name: partial(version, *inputs) for name, version in versions.items()}


if __name__ == "__main__":
    timing.main(__doc__, CASES, prepare)
