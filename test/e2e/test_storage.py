"""Programs that can tell where a tensor lies in its storage, or what its bytes are."""

import pytest
import torch
from torch import nn

import atenc
from harness import assert_same, error_of, export, run_on_command_line, save, strictly


def window(x):
    return x.as_strided([2, 2], [2, 1], 5) * 2


def write_twice(x):
    x[1:].add_(1)
    x.as_strided([2], [3], 5).mul_(2)
    return window(x)


def assert_same_at(offset, compiled, fn):
    got, expected = torch.arange(16.0), torch.arange(16.0)
    part = slice(offset, offset + 8)
    assert_same((compiled(got[part]), got), (fn(expected[part]), expected))


@pytest.fixture(scope="module")
def program():
    return atenc.compile(export(write_twice, torch.zeros(16)[4:12]))


def test_program_is_compiled_again_for_another_offset(program):
    for offset in (4, 2, 5, 2):
        assert_same_at(offset, program, write_twice)


def test_view_that_leaves_the_input_is_refused(program):
    x = torch.ones(16)
    with pytest.raises(atenc.UnsupportedError, match="having offset 4, but it has 7"):
        program(x[7:15])
    assert x.eq(1).all()


def test_loaded_program_refuses_another_offset(program, tmp_path):
    program.save(tmp_path / "model.atenc")
    loaded = atenc.load(tmp_path / "model.atenc")
    assert_same_at(4, loaded, write_twice)
    with pytest.raises(atenc.UnsupportedError, match="input 'args_0' having offset 4"):
        loaded(torch.ones(16)[2:10])


def test_tensor_from_a_file_has_offset_zero(tmp_path):
    x = torch.arange(100.0, 112.0)
    message = error_of("run", *save(export(window, torch.zeros(16)[4:]), [x], tmp_path))
    assert "depends on input 'args_0' having offset 4" in message
    assert_same(run_on_command_line(export(window, x), [x], tmp_path)[0], window(x))


def test_empty_view_has_eagers_offset():
    def fn(x):
        matrix = x.view(4, 6)
        views = [
            x[:4].expand(1, 4)[1:1],
            x[:12:2].unsqueeze(1)[:, 1:],
            matrix[:2:3][1:],
            matrix[1:2].T[:, 1:],
            matrix[:2, :2].diagonal(3),
            matrix[:2, :1].contiguous()[:, 1:],
            (matrix.T[:, :1, None] + 1)[:, :, 1:],
        ]
        return [view.as_strided((1,), (1,)) * 1 for view in views]

    x = torch.arange(24.0)
    assert_same(atenc.compile(export(fn, x))(x), fn(x))


@pytest.mark.parametrize("dynamic", [False, True])
def test_torch_compile_traces_again_for_another_offset(dynamic):
    compiled = strictly(window, dynamic=dynamic)
    for offset in (4, 2):
        assert_same_at(offset, compiled, window)


def test_offset_counts_from_before_a_sliced_weight():
    class Sliced(nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("part", torch.arange(16.0)[3:12])

        def forward(self):
            return window(self.part)

    assert_same(atenc.compile(torch.export.export(Sliced(), ()))(), Sliced()())


def test_writes_pass_through_views_as_other_dtypes():
    def fn(x):
        x.view(torch.int32)[0].bitwise_and_(0x7FFF0000)
        x.view(torch.uint8)[1:, 3::4].bitwise_xor_(0x80)
        return x + 1

    got = torch.randn(3, 4)
    expected = got.clone()
    assert_same((atenc.compile(export(fn, got.clone()))(got), got), (fn(expected), expected))
