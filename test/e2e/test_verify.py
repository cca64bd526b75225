"""atenc.verify."""

import pytest
import torch
from torch import nn
from torch._decomp import register_decomposition

import atenc
from harness import assert_same


@torch.library.custom_op("elsewhere::misstated", mutates_args=())
def misstated(x: torch.Tensor) -> torch.Tensor:
    """An op whose decomposition, which atenc follows, is wrong above 2."""
    return x.clone()


misstated.register_fake(torch.empty_like)
register_decomposition(torch.ops.elsewhere.misstated.default)(lambda x: x.clamp_max(2))


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.calls = nn.Buffer(torch.zeros(()))

    def forward(self, x, *, scale):
        self.calls += 1
        y = torch.empty_like(x)
        y[:] = x.mul_(scale)
        with torch.no_grad():
            y = misstated(y.abs()).tanh()
        return {"sum": y.sum() + self.calls, "largest": y.max(0)[0]}


@pytest.fixture(scope="module")
def program():
    return torch.export.export(Model(), (torch.ones(3),), {"scale": torch.ones(())})


def test_agreement_changes_nothing(program):
    x, graph, calls = (
        torch.tensor([0.1, -0.2, 0.5]),
        str(program),
        program.state_dict["calls"].item(),
    )
    atenc.verify(program, (x,), kwargs={"scale": torch.tensor(2.0)})
    assert_same(x, torch.tensor([0.1, -0.2, 0.5]))
    assert (str(program), program.state_dict["calls"].item()) == (graph, calls)


def test_names_the_first_op_that_differs(program):
    message = (
        r"elsewhere.misstated.* at .*test_verify.py:\d+ differs from eager: 1 of 3 elements, "
        r"by up to 5: at \[1\] it is 2.0, but eager has 7.0"
    )
    with pytest.raises(AssertionError, match=message):
        atenc.verify(program, [torch.tensor([1.0, -7, 0])], kwargs={"scale": torch.ones(())})


def test_refuses_a_module():
    with pytest.raises(TypeError, match=r"torch\.export\.export, but got a Model"):
        atenc.verify(Model(), ())
