"""What a user is told when a program needs what atenc lacks, or is given bad data."""

import inspect
import re

import pytest
import torch
from torch.nn import functional

import atenc
from harness import export, strictly, tool, triple


def line_of(fn, text):
    """Such as `test_errors.py:12`, for the first line of `fn` that has `text`."""
    lines, first = inspect.getsourcelines(fn)
    return f"test_errors.py:{first + next(i for i, x in enumerate(lines) if text in x)}"


def assert_lists(message, fn, entries):
    """One line for each entry, and no others. An entry is a name, a count and some source text."""
    listed = message.split("atenc lacks:\n")[1].strip("\n").split("\n")
    assert len(listed) == len(entries), message
    for name, count, text in entries:
        pattern = rf"  {re.escape(name)}.* \({count} uses?, .*{line_of(fn, text)}\)"
        assert any(re.fullmatch(pattern, line) for line in listed), message


def export_forward(forward, *args):
    """Export records only the lines of functions with this name."""
    return torch.export.export(type("Model", (torch.nn.Module,), {"forward": forward})(), args)


def test_all_that_is_missing_is_listed_at_once(tmp_path):
    def forward(_, x):
        y = triple(x)
        y = torch.poisson(torch.poisson(y))
        return y.resize_(8)

    entries = [
        ("aten.poisson.default", 2, "poisson"),
        ("aten.resize_: growing a tensor that has elements", 1, "resize_"),
    ]
    model = tmp_path / "model.pt2"
    torch.export.save(export_forward(forward, torch.ones(4)), model)
    with pytest.raises(atenc.UnsupportedError) as caught:
        atenc.compile(model)
    refused = tool("atenc", "compile", model, "-o", tmp_path / "model.atenc", status=1)
    for message in (str(caught.value), refused.stderr, tool("atenc", "inspect", model).stdout):
        assert_lists(message, forward, entries)


def test_refused_forms_are_listed_when_every_op_is_known(tmp_path):
    def forward(_, x):
        x = x * torch.randint(-(2**62), 2**62, ()) * torch.randint(-(2**62), 2**62, (4,))
        return x.resize_(4, 4)

    entries = [
        ("aten.randint: a range of 2 ** 63 integers or more", 2, "randint"),
        ("aten.resize_: growing a tensor that has elements", 1, "resize_"),
    ]
    torch.export.save(export_forward(forward, torch.ones(2, 4)), tmp_path / "model.pt2")
    with pytest.raises(atenc.UnsupportedError) as caught:
        atenc.compile(tmp_path / "model.pt2")
    assert_lists(str(caught.value), forward, entries)
    assert_lists(tool("atenc", "inspect", tmp_path / "model.pt2").stdout, forward, entries)


def test_import_goes_on_after_a_form_that_it_refuses(tmp_path):
    def forward(_, x):
        y = functional.leaky_relu(x, x.mean().item())
        return torch.poisson(y)

    torch.export.save(export_forward(forward, torch.ones(4)), tmp_path / "model.pt2")
    with pytest.raises(atenc.UnsupportedError) as caught:
        atenc.compile(tmp_path / "model.pt2")
    entries = [
        ("aten.leaky_relu: a value of 'negative_slope' that depends", 1, "leaky_relu"),
        ("aten.poisson.default", 1, "poisson"),
    ]
    assert_lists(str(caught.value), forward, entries)


def test_torch_compile_lists_all_that_is_missing():
    def fn(x):
        return triple(x) + torch.poisson(x)

    with pytest.raises(atenc.UnsupportedError) as caught:
        strictly(fn)(torch.ones(4))
    for part in ("elsewhere.triple", "aten.poisson", line_of(fn, "triple")):
        assert part in str(caught.value)


def scatter(x, mask, source):
    return x.masked_scatter(mask, source) + 1


def pick(x, at):
    return x[at] + 1


@pytest.mark.parametrize(
    ("fn", "args", "op"),
    [
        (scatter, (torch.ones(4), torch.ones(4).bool(), torch.ones(3)), "aten.masked_scatter"),
        (pick, (torch.ones(4), torch.tensor([1, 4])), "aten.index"),
    ],
)
def test_bad_data_through_torch_compile_names_the_op_and_the_line(fn, args, op):
    with pytest.raises(RuntimeError, match=f"{line_of(fn, 'return')}: {op}: ") as caught:
        strictly(fn)(*args)
    assert "unsupported" not in str(caught.value)


def test_missing_dtype_is_reported_when_nothing_else_computes():
    inputs = torch.ones(2), torch.ones(2, dtype=torch.float8_e8m0fnu)
    with pytest.raises(atenc.UnsupportedError, match="float8_e8m0fnu"):
        atenc.compile(export(lambda x, z: (x.clone(), z.clone()), *inputs))
