"""No command replaces a file that it reads, or one that nobody named."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
import torch
from safetensors.torch import load, load_file, save_file

from archives import FIXTURES
from harness import BIN, ROOT, error_of, tool


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(FIXTURES / "weights.pt2", "m.pt2")
    shutil.copy(ROOT / "runtime/devices/hpu/gaudi2.json", "machine.json")
    tool("atenc", "import", "m.pt2", "-o", "m.mlir")
    save_file({"x": torch.ones(2, 3)}, "in")
    tool("atenc", "run", "m.pt2", "--inputs", "in", "--outputs", "golden")
    Path("link").symlink_to("in")
    os.link("in", "twin")


def contents():
    return {path: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run m.pt2 --inputs in --outputs in", "overwrite the inputs"),
        ("run m.pt2 --inputs x=in --outputs link", "overwrite the inputs"),
        ("run m.pt2 --inputs twin --outputs ./in", "overwrite the inputs"),
        ("run m.pt2 --expect golden --outputs golden", "overwrite the expected values"),
        ("run m.mlir --inputs in --outputs m.safetensors", "overwrite the model's weights"),
        ("run m.pt2 --target hpu-sim --inputs in --trace in", "overwrite the inputs"),
        ("run m.pt2 --target hpu-sim --outputs new --trace ./new", "would both go to"),
        ("run m.pt2 --target hpu-sim --outputs - --trace /dev/stdout", "would both go to"),
        ("compile m.mlir -o m.safetensors", "overwrite the model's weights"),
        ("compile m.pt2 --target hpu-sim --machine machine.json -o machine.json", "the machine"),
        ("inspect m.mlir --graph m.safetensors", "overwrite the model's weights"),
        ("import m.mlir -o m.txt", "overwrite the model's weights"),
        ("import m.pt2 -o new.safetensors", "would both go to"),
    ],
)
def test_file_that_is_read_is_not_written(command, message):
    before = contents()
    assert message in tool("atenc", *command.split(), status=2).stderr
    assert contents() == before


def test_import_replaces_only_its_own_weights():
    tool("atenc", "import", "m.pt2", "-o", "m.mlir")
    save_file({"checkpoint": torch.ones(2)}, "model.safetensors", {"format": "pt"})
    before = contents()
    assert "did not write" in error_of("import", "m.pt2", "-o", "model.mlir")
    assert contents() == before


@pytest.mark.parametrize(
    "command",
    ["compile m.pt2 -o", "import m.pt2 -o", "run m.pt2 --outputs", "inspect m.pt2 --graph"],
)
def test_replaced_file_keeps_its_mode(command):
    Path("private").touch(0o640)
    tool("atenc", *command.split(), "private")
    assert Path("private").stat().st_size > 0
    assert Path("private").stat().st_mode & 0o777 == 0o640


def printed(command):
    return subprocess.check_output([BIN / "atenc", *command.split()])


@pytest.mark.parametrize("name", ["-", "/dev/stdout", "/dev/fd/1"])
def test_standard_output_has_the_data_alone(name):
    before = contents()
    outputs = printed(f"run m.pt2 --inputs in --expect golden --outputs {name}")
    torch.testing.assert_close(load(outputs), load_file("golden"))
    assert printed(f"import m.pt2 -o {name}") == Path("m.mlir").read_bytes()
    compiled = printed(f"compile m.pt2 -o {name}")
    assert contents() == before
    assert not Path(name).with_suffix(".safetensors").exists()
    tool("atenc", "compile", "m.pt2", "-o", "m.atenc")
    assert compiled == Path("m.atenc").read_bytes()


def test_standard_output_that_appends_to_a_file():
    Path("log").write_text("earlier\n")
    with Path("log").open("a") as log:
        subprocess.check_call([BIN / "atenc", "import", "m.pt2", "-o", "/dev/stdout"], stdout=log)
    assert Path("log").read_text() == "earlier\n" + Path("m.mlir").read_text()
