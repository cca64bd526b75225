"""Goes through each way in which atenc meets PyTorch, for whichever version is installed."""

import tempfile
import warnings
from copy import deepcopy
from pathlib import Path

import torch
from torch import nn
from torch.export import Dim
from torch.testing import assert_close

import atenc


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(50, 16)
        self.layer = nn.TransformerEncoderLayer(16, 2, 32, dropout=0.0, batch_first=True)
        self.convolution = nn.Conv1d(16, 16, 3)
        self.norm = nn.BatchNorm1d(16)

    def forward(self, ids):
        hidden = self.norm(self.convolution(self.layer(self.embedding(ids)).mT))
        return nn.functional.interpolate(hidden, scale_factor=2.0).max(2)


class AddTo(nn.Module):
    def forward(self, x, y):
        with torch.no_grad():
            x.add_(1)
        return torch.cond(y.sum() > 0, torch.sin, torch.cos, (y,))


def check_training(dynamic):
    eager = Model()
    ours = deepcopy(eager)
    compiled = torch.compile(ours, backend="atenc", dynamic=dynamic, options={"strict": True})
    ids = torch.randint(50, (3, 7))
    for model in eager, compiled:
        model(ids).values.square().mean().backward()
    gradients = [[weight.grad for weight in model.parameters()] for model in (ours, eager)]
    assert_close(*gradients, rtol=1e-3, atol=1e-4)
    assert_close(ours.state_dict(), eager.state_dict())


def check_falling_back():
    def fn(x):
        return torch.fft.rfft(x * 2).abs() + 1

    x = torch.randn(8)
    assert_close(torch.compile(fn, backend="atenc")(x), fn(x))
    assert set(torch.compile(nn.Dropout(), backend="atenc")(torch.ones(99)).tolist()) == {0, 2}


def check_exported(folder):
    model, ids = Model().eval(), torch.randint(50, (3, 7))
    exported = torch.export.export(model, (ids,), dynamic_shapes=[{1: Dim.DYNAMIC}])
    program = atenc.compile(exported)
    program.save(folder / "model.atenc")
    longer = torch.randint(50, (3, 9))
    for each in program, atenc.load(folder / "model.atenc"):
        assert_close(each(longer).values, model(longer).values, rtol=1e-3, atol=1e-4)
    atenc.verify(exported, (ids,))


def check_decomposing():
    """atenc lacks `renorm`, and takes PyTorch's decomposition of it."""

    class Renorm(nn.Module):
        def forward(self, x):
            return x.renorm(2, 0, 1.0)

    exported = torch.export.export(Renorm(), (torch.randn(3, 4),), dynamic_shapes=[{0: Dim("n")}])
    x = torch.randn(7, 4)
    assert_close(atenc.compile(exported)(x), Renorm()(x))


def check_archive_and_variant(folder):
    exported = torch.export.export(AddTo(), (torch.ones(3), torch.ones(3)))
    torch.export.save(exported, folder / "model.pt2")
    x = torch.ones(3)
    assert_close(atenc.compile(folder / "model.pt2")(x.clone(), x), x.sin())
    assert_close(atenc.compile(exported)(x, x), torch.full((3,), 2.0).sin())


warnings.filterwarnings("ignore", "(?s)atenc leaves part of a graph to eager.*Fourier")
torch.manual_seed(0)
check_training(dynamic=False)
check_training(dynamic=True)
check_falling_back()
check_decomposing()
with tempfile.TemporaryDirectory() as name:
    check_exported(Path(name))
    check_archive_and_variant(Path(name))
print(f"PyTorch {torch.__version__} works")
