"""Inputs and expected values as people save them give what clean ones give."""

import collections
import subprocess

import numpy as np
import pytest
import torch
from safetensors.torch import load, save_file

from harness import BIN, assert_same, error_of, tool

IDS, MASK = torch.tensor([[40000, 2], [0, 7]]), torch.tensor([[True, False], [True, True]])
X = torch.tensor([[0.1, -3.0], [1e-3, 4.0]])
CLEAN = {"ids": IDS, "mask": MASK, "x": X}


class Model(torch.nn.Module):
    def forward(self, ids, mask, X, shift, scale):
        return ids + shift, X * mask * scale


class Tokens(collections.UserDict):
    """Like what a tokenizer returns."""


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    source = tmp_path_factory.mktemp("model") / "m.pt2"
    torch.export.save(torch.export.export(Model(), (IDS * 0, ~MASK, -X, 3, 0.1)), source)
    tool("atenc", "compile", source, "-o", source.with_suffix(".atenc"))
    return source.with_suffix(".atenc")


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_gives_clean_result(*words, stdin=None):
    command = [BIN / "atenc-run", "--outputs", "-", *words]
    done = subprocess.run(command, input=stdin, capture_output=True, check=False)
    assert done.returncode == 0, done.stderr
    outputs = [y for _, y in sorted(load(done.stdout).items())]
    assert_same(outputs, Model()(IDS, MASK, X, 3, 0.1), rtol=0, atol=0)
    return done.stderr.decode()


SAVERS = {
    "npz": lambda tensors: np.savez("in.npz", **tensors),
    "safetensors": lambda tensors: save_file(tensors, "in.safetensors"),
    "pt": lambda tensors: torch.save(tensors, "in.pt"),
}


@pytest.mark.parametrize("kind", SAVERS)
@pytest.mark.parametrize(
    "ids", [torch.int32, torch.uint16, torch.uint32, torch.uint64, torch.float]
)
def test_other_dtypes(model, kind, ids):
    SAVERS[kind]({"ids": IDS.to(ids), "mask": MASK.to(ids), "x": X.double() + 1e-12})
    assert not assert_gives_clean_result(model, "--inputs", f"in.{kind}")


@pytest.mark.parametrize("kind", SAVERS)
def test_other_letter_case_and_spare_keys(model, kind):
    spare = {"labels": IDS.clone(), "phase": torch.ones(2, dtype=torch.cfloat)}
    SAVERS[kind]({"IDs": IDS, "mask": MASK, "X": X} | spare)
    warning = assert_gives_clean_result(model, "--inputs", f"in.{kind}")
    assert "labels, phase" in warning


@pytest.mark.parametrize(
    "saved",
    [
        (IDS, MASK, X),
        [IDS, MASK, X, 3],
        ((IDS, MASK), {"x": X, "shift": 3, "scale": 0.1}),
        collections.OrderedDict(CLEAN, note="text", nothing=None),
        Tokens(CLEAN),
        CLEAN | {"x": torch.nn.Parameter(X)},
        CLEAN | {"x": torch.stack([X.T, X.T], 2)[..., 1].T},
    ],
)
@pytest.mark.parametrize("protocol", [2, 5])
def test_containers_from_torch_save(model, saved, protocol):
    torch.save(saved, "in.pt", pickle_protocol=protocol)
    assert_gives_clean_result(model, "--inputs", "in.pt")


def test_list_that_holds_itself(model):
    (cycle := []).append(cycle)
    torch.save(cycle, "in.pt")
    assert "levels of nested containers" in error_of("run", model, "--inputs", "in.pt")


def test_several_files_before_or_after_the_model(model):
    np.save("ids.npy", IDS)
    np.save("Mask.npy", MASK)
    torch.save(X, "x.pt")
    assert_gives_clean_result(model, "--inputs", "x.pt", "ids.npy", "Mask.npy")
    assert_gives_clean_result("--inputs", "x.pt", "ids.npy", "Mask.npy", model)


@pytest.mark.parametrize("kind", SAVERS)
@pytest.mark.parametrize("name", ["-", "/dev/stdin"])
def test_pipe(model, kind, name, tmp_path):
    SAVERS[kind](CLEAN | {"padding": torch.zeros(1 << 19)})
    content = (tmp_path / f"in.{kind}").read_bytes()
    assert_gives_clean_result(model, "--inputs", name, stdin=content)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            {"mask": IDS},
            "input 'mask': expects values that bool holds, but it is i64 and has 40000",
        ),
        (
            {"ids": X},
            "input 'ids': expects values that i64 holds, but it is f32 and has 0.1 at [0, 0]",
        ),
        ({"scale": 0.2}, "input 'scale' to be 0.1, which was fixed at export, but it is 0.2"),
        ({"shift": 4}, "input 'shift' to be 3, but it is 4"),
        ({"shfit": 4}, "did you mean 'shift'?"),
        ({"Shift": 3, "SHIFT": 3}, "'shift' is given both as"),
        ({"arr_4": X}, "no input 'arr_4'"),
    ],
)
def test_doubtful_inputs_are_refused(model, changes, message):
    np.savez("in.npz", **CLEAN | changes)
    assert message in error_of("run", model, "--inputs", "in.npz")


def test_expected_values_in_other_dtypes(model):
    ids, x = Model()(IDS, MASK, X, 3, 0.1)
    torch.save(CLEAN, "in.pt")
    np.savez("golden.npz", ids.int(), x.double())
    words = ["run", model, "--inputs", "in.pt", "--expect", "golden.npz", "--outputs", "/dev/null"]
    assert "outputs match" in tool("atenc", *words).stdout
    np.savez("golden.npz", output_0=ids, output_1=x, output_2=x)
    assert "no output 'output_2'" in error_of(*words)


@pytest.mark.parametrize(
    ("dtype", "error"),
    [(torch.bfloat16, 0.1), (torch.half, 0.02), (torch.float, 1e-3), (torch.double, 1e-7)],
)
def test_tolerance_passes_rounding_and_fails_an_error(dtype, error):
    layer = torch.nn.TransformerEncoderLayer(32, 2, 64, 0.0, batch_first=True).eval().to(dtype)
    x = torch.randn(2, 24, 32).to(dtype)
    torch.export.save(torch.export.export(layer, (x,)), "m.pt2")
    torch.save(layer(x), "right.pt")
    torch.save(layer(x) + error, "wrong.pt")
    tool("atenc", "run", "m.pt2", "--expect", "right.pt")
    assert "differs" in tool("atenc", "run", "m.pt2", "--expect", "wrong.pt", status=1).stderr
