"""Fourier transforms, at lengths that take each of the routine's algorithms."""

import pytest
import torch
from torch import fft

from harness import assert_agrees, assert_same, assert_same_bits_on_any_threads, from_file, strictly

CLOSE = {"rtol": 1e-4, "atol": 2e-5}
# Each radix, products of them, primes, and lengths that are split in two.
LENGTHS = [*range(3, 34), 49, 97, 120, 400, 1009, 1024, 4096, 2 * 10007, 44100, 65536, 100003]


def transforms(x):
    z = torch.complex(x, x.flip(-1))
    return (
        *(each(z, norm="ortho") for each in (fft.fft, fft.ifft)),
        fft.rfft(x, norm="ortho"),
        fft.irfft(z, x.shape[-1], norm="ortho"),
    )


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
def test_any_length_and_batch(dtype):
    program = from_file(transforms, torch.randn(3, 10, dtype=dtype), dynamic=[(0, 1)])
    close = CLOSE if dtype == torch.float32 else {"rtol": 1e-10, "atol": 1e-11}
    for length in LENGTHS:
        for batch in (2, 19) if length < 5000 else (2,):
            x = torch.randn(batch, length, dtype=dtype)
            assert_same(program(x), transforms(x), **close)


@pytest.mark.parametrize("shape", [(1,), (1 << 18,), (3 * 5 * 7 * 1024,), (1, 70001)], ids=str)
def test_one_signal(shape):
    x = torch.randn(shape)
    assert_agrees(transforms, x, **CLOSE)
    assert_same_bits_on_any_threads(from_file(transforms, x), x)


@pytest.mark.parametrize("target", ["cpu", "cuda-emu", "hpu-sim"])
def test_several_dimensions(target):
    def fn(x, gain):
        return fft.irfft2(fft.rfft2(x) * gain, x.shape[-2:]), fft.fftn(x, dim=(0, 1), norm="ortho")

    assert_agrees(fn, torch.randn(5, 14, 17), torch.randn(14, 9), target=target, **CLOSE)


def test_one_bad_signal_leaves_the_others():
    x = torch.randn(9, 16)
    x[2, 3] = torch.nan
    got = from_file(fft.rfft, x)(x)
    assert got.isnan().any(1).tolist() == [row == 2 for row in range(9)]


def test_short_time_transform_and_back():
    def fn(samples):
        window = torch.hann_window(400)
        spectra = samples.stft(400, 160, window=window, normalized=True, return_complex=True)
        return spectra, spectra.istft(400, 160, window=window, normalized=True)

    samples = torch.randn(2, 3200)
    assert_agrees(fn, samples, **CLOSE)
    # Tracing gives other ops than export does.
    assert_same(strictly(fn)(samples), fn(samples), **CLOSE)


def test_gradient():
    def loss(x):
        return fft.irfft(fft.rfft(x).square()).sin().sum()

    x = (torch.randn(3, 10) / 3).requires_grad_()
    assert_same(*(torch.autograd.grad(f(x), x) for f in (strictly(loss), loss)), **CLOSE)
