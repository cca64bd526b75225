"""Graphs exported with fake tensors for devices that are not here."""

import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensorMode

import atenc
from harness import assert_same, export, run_on_command_line, tool

DEVICES = ["hpu:0", "cuda:0", "mps:0"]


class OnHost:
    """Marks an input that is exported on the CPU."""

    def __init__(self, tensor):
        self.tensor = tensor


def export_for(device, fn, inputs):
    """The program, and real inputs for it."""
    real = [x.tensor if isinstance(x, OnHost) else x for x in inputs]
    devices = ["cpu" if isinstance(x, OnHost) else device for x in inputs]
    with FakeTensorMode():
        fakes = [
            torch.empty(x.shape, dtype=x.dtype, device=where)
            for x, where in zip(real, devices, strict=True)
        ]
    return export(fn, *fakes), real


def fill(query, key, mask, value):
    scores = query @ key
    return scores.masked_fill(mask.expand_as(scores), value)


def attention_inputs():
    return [torch.randn(2, 3, 4), torch.randn(2, 4, 5), torch.randn(2, 1, 5) > 0]


def copy_slice(x, source):
    # The method needs the real device.
    return torch.ops.aten.copy_(x.clone(), source.narrow(0, 3, x.shape[1]))


CASES = {
    "fill_from_input": lambda: (fill, [*attention_inputs(), OnHost(torch.randn(()))]),
    "fill_from_constant": lambda: (
        lambda *args: fill(*args, torch.tensor(-3.5)),
        attention_inputs(),
    ),
    "where_scalar": lambda: (
        lambda mask, x, value: (torch.where(mask, x, value), torch.where(mask, value, x)),
        [torch.randn(3, 8) > 0, torch.randn(3, 8), OnHost(torch.randn(()))],
    ),
    "host_reduction": lambda: (
        lambda x, host: x * host.sum(),
        [torch.randn(3, 8), OnHost(torch.randn(5))],
    ),
    "type_as": lambda: (
        lambda host, x: (host.type_as(x), x.type_as(host)),
        [OnHost(torch.randn(3, 8)), torch.randn(5).bfloat16()],
    ),
    "masked_scatter": lambda: (
        torch.masked_scatter,
        [torch.randn(3, 8), torch.randn(8) > 0, torch.randn(4, 6)],
    ),
    "copy_slice": lambda: (copy_slice, [torch.randn(3, 8), torch.randn(13).bfloat16()]),
}


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", CASES)
def test_runs_on_the_cpu(name, device, tmp_path):
    fn, inputs = CASES[name]()
    program, real = export_for(device, fn, inputs)
    assert_same(run_on_command_line(program, real, tmp_path)[0], fn(*real))


def test_runs_from_python():
    fn, inputs = CASES["fill_from_input"]()
    program, real = export_for("hpu:0", fn, inputs)
    assert_same(atenc.compile(program)(*real), fn(*real))


def test_autocast_follows_the_policies_of_its_device(monkeypatch):
    def mixed(x, host):
        with torch.autocast("cuda"):
            product = x @ x
            return product, product.softmax(0), torch.addcmul(x, product, product), host @ host

    # Or autocast would turn itself off.
    monkeypatch.setattr(torch.cuda.amp.common, "amp_definitely_not_available", lambda: False)
    program, (x, host) = export_for("cuda:0", mixed, [torch.randn(3, 3), OnHost(torch.randn(2, 2))])
    product = x.half() @ x.half()
    expected = product, product.float().softmax(0), x + product.float() ** 2, host @ host
    assert_same(atenc.compile(program)(x, host), expected)


@pytest.fixture(scope="module")
def fake_archive(tmp_path_factory):
    path = tmp_path_factory.mktemp("fake") / "model.pt2"
    with FakeTensorMode():
        model = torch.nn.Linear(4, 3, bias=False)
        model.weight = torch.nn.Parameter(torch.empty(3, 4, device="hpu:0"), requires_grad=False)
        x = torch.empty(2, 4, device="hpu:0")
    torch.export.save(torch.export.export(model, (x,)), path)
    return path


def test_inspect_needs_no_data(fake_archive):
    report = tool("atenc", "inspect", fake_archive).stdout
    assert "f32[2, 4] on hpu" in report
    assert report.endswith("aten.linear.default\n")


def test_passes_need_no_data(fake_archive):
    text = tool("atenc", "import", fake_archive).stdout
    assert '"hpu"' in text
    kernels = tool("atenc-opt", "--aten-cpu-pipeline", stdin=text).stdout
    assert "kernel.call" in kernels
    assert '"hpu"' not in kernels


def test_weights_without_data_cannot_run(fake_archive):
    message = tool("atenc", "run", fake_archive, status=1).stderr
    assert "has no data, as when a model is exported with fake tensors" in message
    with pytest.raises(ValueError, match="has no data"):
        atenc.compile(fake_archive)
