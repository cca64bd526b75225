"""Complex and unsigned dtypes, which a pass lowers to those that kernels have."""

import pytest
import torch
from torch import nn

import atenc
from harness import (
    assert_agrees,
    assert_native,
    assert_same,
    export,
    from_file,
    run_on_command_line,
    strictly,
)


def noise(*shape, dtype=torch.complex64):
    return torch.randn(shape, dtype=dtype)


def rotary(x, angles):
    return torch.view_as_real(torch.view_as_complex(x) * torch.polar(angles.new_ones(()), angles))


@pytest.mark.parametrize("target", ["cpu", "cuda-emu", "hpu-sim"])
def test_rotary_embedding(target):
    assert_agrees(rotary, torch.randn(2, 8, 4, 2), torch.randn(8, 4), target=target)


@pytest.mark.parametrize("dtype", [torch.complex64, torch.complex128], ids=str)
def test_arithmetic_promotes_as_eager_does(dtype):
    def fn(z, x, n):
        return z * x + 2j, x * (1 + 1j), z / n, z @ z.mH, z.abs(), z.angle(), z.sum(0), z == x

    assert_agrees(fn, noise(4, 5, dtype=dtype), torch.randn(5), torch.arange(1, 6))


def test_extreme_parts_neither_overflow_nor_vanish():
    z = torch.tensor([3e30 + 4e30j, 3e-30 - 4e-30j, -4 + 0j, complex(-4, -0.0), 0j])
    assert_agrees(lambda z: (z.abs(), z.sqrt(), z.log(), z.sgn(), z[:4] / z[:4].conj()), z)


def write_real_part(z):
    z.real.mul_(2)
    return z + 1


def write_conjugate(z):
    z.conj()[1:].add_(1j)
    return z.imag.clone()


def write_pairs(z):
    pairs = torch.view_as_real(z).clone()
    torch.view_as_complex(pairs)[0].mul_(1j)
    return pairs


@pytest.mark.parametrize("fn", [write_real_part, write_conjugate, write_pairs])
def test_write_through_a_view(fn):
    assert_agrees(fn, noise(3, 4))


def test_lazily_conjugated_and_strided_inputs():
    z = noise(4, 4)
    program = from_file(lambda z: z * 1j, z)
    for given in z.conj(), z.T, z.mH:
        assert_same(program(given), given * 1j)


def test_torch_compile_reads_a_conjugated_input_in_place():
    def fn(a, b):
        return a @ b, a + b

    a, b, compiled = noise(4, 4), noise(4, 4), strictly(fn)
    for given in (a.conj(), b), (a.mH, b.conj()), (a, b):
        assert_same(compiled(*given), fn(*given))
        assert_native(lambda given=given: compiled(*given))


def test_dynamic_sizes_and_control_flow():
    def fn(z):
        return torch.cond(z.real.sum() > 0, lambda z: z.exp(), lambda z: z.flip(0), (z,)).cumsum(0)

    program = from_file(fn, noise(3, 4), dynamic=[(0,)])
    for z in noise(5, 4) + 2, noise(7, 4) - 2:
        assert_same(program(z), fn(z))


class Oscillator(nn.Module):
    def __init__(self):
        super().__init__()
        self.turn = nn.Parameter(noise(3), requires_grad=False)
        self.register_buffer("phase", noise(3))

    def forward(self, x):
        return self.phase.mul_(self.turn).add_(x).clone()


def test_weights_and_state_are_saved(tmp_path):
    model, x = Oscillator(), torch.randn(3)
    atenc.compile(torch.export.export(model, (x,))).save(tmp_path / "model.atenc")
    session = atenc.load(tmp_path / "model.atenc").session()
    got = [session(x) for _ in range(3)]
    assert_same(got, [model(x) for _ in range(3)])


def test_command_line_reads_and_writes_them(tmp_path):
    inputs = noise(3), torch.tensor([1, 2**32 - 1], dtype=torch.uint32)
    program = export(lambda z, n: (z * z, n.to(torch.uint16)), *inputs)
    assert_same(run_on_command_line(program, inputs, tmp_path)[0], program.module()(*inputs))


@pytest.mark.filterwarnings("ignore")
def test_gradients():
    def loss(z, w):
        return ((z @ w).sin() * z.conj()).abs().sum()

    given = [noise(3, 3).requires_grad_() for _ in range(2)]
    gradients = (torch.autograd.grad(f(*given), given) for f in (strictly(loss), loss))
    assert_same(*gradients, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("dtype", [torch.uint16, torch.uint32, torch.uint64], ids=str)
def test_unsigned_values_past_the_sign_bit(dtype):
    top = torch.iinfo(dtype).max
    x = torch.tensor([0, 7, top // 2 + 1, top], dtype=dtype)
    assert_agrees(lambda x: (x.double(), x.long(), x == x.flip(0), x * x, x[1:].clone()), x)


@pytest.mark.parametrize("dtype", [torch.uint16, torch.uint32], ids=str)
def test_unsigned_ops_that_eager_lacks_keep_the_order(dtype):
    def fn(x):
        return x.clamp(x[1], x[2]), x.maximum(x.flip(0)), x.amax(), x < x.flip(0), x.cumsum(0)

    top = torch.iinfo(dtype).max
    wide = torch.tensor([0, 7, top // 2 + 1, top])
    got = from_file(fn, wide.to(dtype))(wide.to(dtype))
    assert [x.tolist() for x in got] == [x.tolist() for x in fn(wide)]
