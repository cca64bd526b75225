"""Results and intermediates have eager's strides, even where PyTorch's tracing gives others."""

import pytest
import torch
import torch.nn.functional as F
from torch.export import Dim

import atenc
from harness import Function, assert_same, export, run_on_command_line, strictly
from layout_samples import calls_of, channels_last, reverse, row_major, transposed
from layout_suite import differences

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.parametrize("route", ["compile", "export", "mistraced"])
def test_sample_of_the_layout_suite(route):
    # The later calls on images have no batch.
    calls = [*calls_of("images", 1)[:30], *calls_of("others", 1)]
    assert differences(calls, route, [(channels_last, row_major)]) == []


def test_mvlgamma_is_row_major():
    x = channels_last(torch.rand(2, 3, 4, 4) + 2)
    assert strictly(lambda x: x.mvlgamma(2))(x).stride() == x.mvlgamma(2).stride()


def test_a_memory_format_may_be_spelled_out():
    def copy(x):
        return x.clone(memory_format=torch.preserve_format).roll(1, 2)

    x = channels_last(torch.randn(2, 3, 4, 4))
    result = strictly(copy)(x)
    assert_same(result, copy(x))
    assert result.stride() == copy(x).stride()


def write_through_flatten(y):
    y.flatten()[::2].zero_()
    return y


def writes(x):
    """Eager's first three results are channels-last, so `flatten` copies; the others are not."""
    images, other = channels_last(x), x.transpose(1, 3)
    results = [
        F.group_norm(images, 2),
        images.roll(1, 2).relu() + 1,
        F.max_pool2d(images, 1, return_indices=True)[1],
        F.logsigmoid(images),
        F.batch_norm(other, None, None, training=True).exp(),
    ]
    return [(write_through_flatten(y), y.as_strided((7,), (3,)) * 1) for y in results]


def assert_same_with_strides(got, expected):
    assert_same(got, expected, check_stride=True)


def test_writes_reach_what_they_do_in_eager(tmp_path):
    x, larger = torch.randn(2, 4, 3, 5), torch.randn(3, 4, 6, 2)
    assert_same_with_strides(strictly(writes)(x), writes(x))
    sizes = (({0: Dim.DYNAMIC, 2: Dim.DYNAMIC, 3: Dim.DYNAMIC},),)
    exported = torch.export.export(Function(writes), (x,), dynamic_shapes=sizes)
    assert_same_with_strides(atenc.compile(exported)(larger), writes(larger))
    assert_same(run_on_command_line(export(writes, x), [x], tmp_path)[0], writes(x))


def test_gradient_passes_through_a_flatten_that_copies():
    def fn(x):
        return write_through_flatten(F.group_norm(x, 2) * 2)

    x = channels_last(torch.randn(2, 4, 3, 5)).requires_grad_()
    tangent = torch.randn(x.shape)
    results = strictly(fn, dynamic=True)(x), fn(x)
    assert_same_with_strides(*((y, torch.autograd.grad(y, x, tangent)) for y in results))


def test_unique_slices_lie_one_after_another():
    def fn(x):
        return x.unique(dim=1), x.unique_consecutive(dim=1)

    x = torch.randn(3, 4, 2)[:, [0, 1, 1, 2]]
    assert_same_with_strides([strictly(fn)(x), atenc.compile(export(fn, x))(x)], [fn(x)] * 2)


def test_view_after_a_contiguous_that_export_dropped():
    def fn(x):
        return F.group_norm(x, 2).contiguous().view(2, -1).add_(1)

    x = channels_last(torch.randn(2, 4, 3, 5))
    assert_same_with_strides(atenc.compile(export(fn, x))(x), fn(x))


def test_op_that_is_decomposed_in_python_has_eagers_strides():
    def fn(x, exponents):
        return write_through_flatten(torch.ldexp(x, exponents) + 1)

    inputs = torch.randn(4, 1, 5), reverse(torch.randn(3, 5))
    assert_same_with_strides(atenc.compile(export(fn, *inputs))(*inputs), fn(*inputs))


@pytest.mark.parametrize("target", ["cpu", "cuda-emu", "hpu-sim"])
def test_input_need_not_repeat_elements_as_its_example_did(target):
    def fn(rows, columns, windows):
        return rows * columns + windows, rows @ columns.T

    examples = torch.randn(5).expand(4, 5), torch.randn(4, 1).expand(4, 5)
    examples += (torch.randn(11).unfold(0, 5, 2),)
    program = atenc.compile(export(fn, *examples), target)
    dense = [torch.randn(4, 5) for _ in examples]
    for inputs in (examples, examples[::-1], dense, [*map(transposed, dense)]):
        assert_same(program(*inputs), fn(*inputs))


def test_dynamic_input_from_a_file_where_the_example_was_expanded(tmp_path):
    def fn(x):
        return x.cumsum(0)

    example, x = torch.ones(5).expand(3, 4, 5), torch.randn(2, 6, 3)
    sizes = ((dict.fromkeys(range(3), Dim.DYNAMIC),),)
    exported = torch.export.export(Function(fn), (example,), dynamic_shapes=sizes)
    assert_same(run_on_command_line(exported, [x], tmp_path)[0], fn(x))
