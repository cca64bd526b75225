"""`cond` and `while_loop`, against eager."""

import resource

import pytest
import torch
from torch import cond, tensor
from torch._higher_order_ops import while_loop
from torch.export import Dim

import atenc
from harness import Function, assert_same, export, strictly, tool

YES, NO = tensor(True), tensor(False)


def check(exported, *cases):
    """The exported module is the oracle, since `cond` in eager would be traced on each call."""
    program, eager = atenc.compile(exported), exported.module()
    for args in cases:
        ours, theirs = [x.clone() for x in args], [x.clone() for x in args]
        assert_same((program(*ours), ours), (eager(*theirs), theirs))
    return program


def export_any_length(fn, x, *others):
    dims = ({0: Dim.DYNAMIC}, *[None] * len(others))
    return torch.export.export(Function(fn), (x, *others), dynamic_shapes={"args": dims})


def test_a_condition_on_sizes_with_results_of_different_sizes():
    def fn(x):
        y = cond(x.shape[0] > 4, lambda x: x[2:].sin(), lambda x: torch.cat([x, x]), (x,))
        return y.cumsum(0), y.shape[0]

    check(export_any_length(fn, torch.randn(6, 3)), *[(torch.randn(n, 3),) for n in (9, 4, 5)])


def test_checks_fire_only_in_the_branch_that_is_taken():
    def fn(x, index, taken):
        return cond(taken, lambda x, i: x[i], lambda x, i: x[x > 0].sum() + i, (x, index))

    x, good, bad = torch.randn(5), tensor([0, 4]), tensor([0, 9])
    program = check(export_any_length(fn, x, good, YES), (x, good, YES), (x, bad, NO))
    with pytest.raises((IndexError, RuntimeError), match="9"):
        program(x, bad, YES)


# PyTorch would narrow the range of s0 to what both branches allow, so this is written as text.
LARGEST_BUT_NINE = """
#s0 = #aten.int<symbol "s0" min 1 max 64>
!x = !aten.tensor<[#s0], f32, "cpu">
!sum = !aten.tensor<[], f32, "cpu">
func.func @main(%x: !x) -> !sum {
  %result = aten.cond {condition = #aten.int<le(10, #s0)>} -> !sum then {
    %values, %indices = aten.topk %x {k = #aten.int<#s0 - 9>} : !x
    %sum = aten.sum %values : !aten.tensor<[#s0 - 9], f32, "cpu">
    aten.yield %sum : !sum
  } else {
    %sum = aten.sum %x : !x
    aten.yield %sum : !sum
  }
  return %result : !sum
}
"""


def test_a_size_may_be_negative_in_the_branch_that_is_not_taken(tmp_path):
    (tmp_path / "model.mlir").write_text(LARGEST_BUT_NINE)
    program = atenc.compile(tmp_path / "model.mlir")
    short, long = torch.randn(3), torch.randn(30)
    assert_same(program(short), short.sum())
    assert_same(program(long), long.topk(21).values.sum())


def test_writes_inside_and_around_a_branch():
    def local_writes(x):
        y = x * 2
        y[1].add_(x[0])
        return y, y.sum()

    def fn(x, other, taken):
        x.add_(1)
        y, total = cond(taken, local_writes, lambda x: (other.clone(), x.max()), (x,))
        other.copy_(x)
        x.copy_(y)
        return y.mul_(total)

    x, other = torch.randn(2, 3, 4)
    check(export(fn, x.clone(), other.clone(), YES), (x, other, YES), (x, other, NO))


def test_carried_values_swap_places():
    def fn(a, b, turns):
        def body(i, a, b, c):
            return i + 1, b.clone(), a.clone(), c + a * i

        return while_loop(lambda i, *_: i < turns, body, (tensor(0), a, b, a * 2))

    a, b = torch.randn(2, 3, 4).transpose(1, 2)
    check(export(fn, a.clone(), b.clone(), tensor(1)), *[(a, b, tensor(n)) for n in (0, 1, 4)])


class Recurrence(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.even, self.odd = torch.nn.Linear(24, 24), torch.nn.Linear(24, 24)

    def forward(self, x, turns):
        def body(i, h):
            h = cond(i % 2 == 0, lambda h: self.even(h).tanh(), self.shrink, (h,))
            return i + 1, h + x.sort().values

        return while_loop(lambda i, _: i < turns, body, (tensor(0), x.cos()))[1]

    def shrink(self, h):
        return while_loop(lambda h: h.abs().max() > 0.5, lambda h: (h / 2,), (self.odd(h),))[0]


def test_nested_regions_with_packed_weights_survive_a_file(tmp_path):
    x = torch.randn(5, 24)
    exported = torch.export.export(Recurrence().requires_grad_(False), (x, tensor(3)))
    program = check(exported, (x, tensor(0)), (x, tensor(5)))
    program.save(tmp_path / "model.atenc")
    assert_same(atenc.load(tmp_path / "model.atenc")(x, tensor(4)), program(x, tensor(4)))

    torch.export.save(exported, tmp_path / "model.pt2")
    tool("atenc", "import", tmp_path / "model.pt2", "-o", tmp_path / "model.mlir")
    kernels = tool("atenc", "compile", tmp_path / "model.mlir", "--emit", "kernels", "-o", "-")
    assert "even.weight packed" in kernels.stdout
    assert "odd.weight packed" in kernels.stdout


def test_a_loop_does_not_grow_memory():
    def fn(x):
        return while_loop(lambda x: x[0] < 1000, lambda x: (x + 1,), (x,))[0]

    x = torch.zeros(1 << 18)
    program = atenc.compile(export_any_length(fn, x))
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    assert_same(program(x), x + 1000)
    growth = 1024 * (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)
    assert growth < 50 * x.nbytes


def test_integers_and_captured_sizes_under_torch_compile():
    def fn(x):
        n = x.shape[0]
        y = cond(x.sum() > 0, lambda x: x * n, lambda x: x - n, (x,))
        turns, z = while_loop(lambda i, _: i < n, lambda i, z: (i + 2, z + i), (0, y))
        return z * turns

    def eager(x):
        n = len(x)
        return ((x * n if x.sum() > 0 else x - n) + sum(range(0, n, 2))) * (n + n % 2)

    compiled = strictly(fn, dynamic=True)
    for x in torch.rand(5), -torch.rand(8):
        assert_same(compiled(x), eager(x))


def test_a_loop_that_writes_into_a_constant_gets_it_afresh_in_each_call():
    def fn(index):
        def count(turn, counts):
            return turn + 1, counts.index_add(0, index, torch.ones(len(index)))

        return while_loop(lambda turn, _: turn < 3, count, (tensor(0), torch.zeros(50)))[1]

    check(export(fn, tensor([4, 9])), [tensor([4, 9])], [tensor([1, 4])])
