"""Files that ask for too much are refused within 2 GiB, and names stay text."""

import json
import struct
import subprocess
import zipfile

import numpy as np
import pytest

from archives import FIXTURES, PROGRAM, entries_of, pack, with_program
from harness import BIN, error_of, tool

CAP = 2 << 30
VECTOR = '!aten.tensor<[2], f32, "cpu">'


def capped(*args):
    """Runs `atenc` with its address space capped."""
    command = ["prlimit", f"--as={CAP}", BIN / "atenc", *args]
    return subprocess.run(command, capture_output=True, text=True, timeout=600)


def refusal_of(*args):
    done = capped("run", *args)
    assert done.returncode == 1, done.stderr
    return done.stderr


def graph_of(program):
    return program["graph_module"]["graph"]


def many_nodes(program):
    graph_of(program)["nodes"] = [{"target": "f", "inputs": [], "outputs": []}] * 200_001


def high_rank(program):
    graph_of(program)["tensor_values"]["x"]["sizes"] = [{"as_int": 1}] * 65


def nested_graphs(program):
    graph = {"inputs": [], "outputs": [], "nodes": []}
    for _ in range(65):
        argument = {"name": "", "arg": {"as_graph": {"graph": graph}}}
        graph = graph | {"nodes": [{"target": "f", "inputs": [argument], "outputs": []}]}
    graph_of(program)["nodes"] = graph["nodes"]


def nested_inputs(program):
    tree = '{"type": "builtins.list", "children_spec": [' * 201 + "{}" + "]}" * 201
    program["graph_module"]["module_call_graph"][0]["signature"]["in_spec"] = f"[1, {tree}]"


def guard(text):
    return lambda program: program.update(guards_code=[text])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (many_nodes, "200000 nodes in a program, but there are 200001"),
        (high_rank, "64 dimensions in a tensor, but there are 65"),
        (nested_graphs, "64 levels of nested graphs"),
        (nested_inputs, "200 levels of nested inputs"),
        (guard("(" * 201 + "1" + ")" * 201), "200 levels of nesting in an expression"),
        (guard("(0<" * 30 + "1" + "<2)" * 30), "100000 parts in an expression"),
    ],
)
def test_program_past_a_limit(change, message, tmp_path):
    model = with_program(tmp_path / "m.pt2", "sizes.pt2", change)
    assert f"expects at most {message}" in refusal_of(model)


@pytest.mark.parametrize(
    ("piece", "count", "message"),
    [(b"[", 1001, "1000 levels of nesting"), (b"{},", 1 << 24, "16777216 values")],
)
def test_json_past_a_limit(piece, count, message, tmp_path):
    text = b"[" + piece * count
    model = pack(tmp_path / "m.pt2", entries_of("sizes.pt2") | {PROGRAM: text})
    assert f"expects at most {message} in the program" in refusal_of(model)
    (tmp_path / "in").write_bytes(struct.pack("<Q", len(text) + 1) + b"{" + text)
    refusal = refusal_of(FIXTURES / "sizes.pt2", "--inputs", tmp_path / "in")
    assert f"expects at most {message} in the header" in refusal


def bomb(path, entries, name, size):
    """An archive whose directory says that the entry `name` inflates to `size` bytes."""
    with zipfile.ZipFile(path, "w") as archive:
        for other, content in (entries | {name: bytes(size // 1000)}).items():
            archive.writestr(other, content)
        archive.getinfo(name).compress_type = zipfile.ZIP_DEFLATED
        archive.getinfo(name).file_size = size
    return path


def test_zip_bombs(tmp_path):
    entries, unpacked = entries_of("weights.pt2"), "unpacked bytes in a zip archive of this size"
    assert unpacked in refusal_of(bomb(tmp_path / "m", entries, "data/weights/weight_0", 8 << 30))
    inputs = bomb(tmp_path / "in", {}, "x.npy", 8 << 30)
    assert unpacked in refusal_of(FIXTURES / "weights.pt2", "--inputs", inputs)
    message = f"at most {512 << 20} bytes in '{PROGRAM}'"
    assert message in refusal_of(bomb(tmp_path / "m", entries, PROGRAM, 513 << 20))


def test_endless_pickle_leaves_no_examples(tmp_path):
    examples = pack(tmp_path / "examples", {"data.pkl": b"N" * (1 << 25)}).read_bytes()
    entries = entries_of("weights.pt2") | {"data/sample_inputs/model.pt": examples}
    assert "the model has no example inputs" in refusal_of(pack(tmp_path / "m.pt2", entries))


def text_model(folder, body, x=VECTOR):
    (folder / "m.mlir").write_text(f"!x = {x}\nfunc.func @main(%x: !x) {{\n{body}\nreturn }}")
    return folder / "m.mlir"


def ones(rank):
    return ", ".join("1" * rank)


def test_text_past_a_limit(tmp_path):
    ops = text_model(tmp_path, "aten.neg %x : !x\n" * 200_001)
    assert "at most 200000 ops in a program, but there are 200001" in refusal_of(ops)
    for body, x in [
        ("", f'!aten.tensor<[{ones(65)}], f32, "cpu">'),
        (f"aten.view %x {{size = [2, {ones(64)}]}} : !x", VECTOR),
    ]:
        assert "at most 64 dimensions" in refusal_of(text_model(tmp_path, body, x))
    with (tmp_path / "m.mlir").open("w") as file:
        file.write(" " * 1000)
        file.truncate(513 << 20)
    assert f"at most {512 << 20} bytes of text" in refusal_of(tmp_path / "m.mlir")


def test_highest_rank_runs(tmp_path):
    x = f'!aten.tensor<[2, {ones(63)}], f32, "cpu">'
    (tmp_path / "m.mlir").write_text(
        f"!x = {x}\nfunc.func @main(%x: !x) -> !x {{ %y = aten.neg %x : !x\nreturn %y : !x }}"
    )
    np.save(tmp_path / "x.npy", np.float32([1, 2]).reshape(2, *[1] * 63))
    done = tool("atenc", "run", tmp_path / "m.mlir", "--inputs", tmp_path / "x.npy")
    assert "[-1, -2]" in done.stdout


@pytest.mark.parametrize("elements", [1 << 30, 1 << 50])
def test_allocation_past_what_there_is(elements, tmp_path):
    y = f'!aten.tensor<[{elements}], f32, "cpu">'
    (tmp_path / "m.mlir").write_text(
        f'!x = !aten.tensor<[1], f32, "cpu">\nfunc.func @main(%x: !x) -> {y} {{\n'
        f"%y = aten.expand %x {{size = [{elements}]}} : !x\nreturn %y : {y} }}"
    )
    np.save(tmp_path / "x.npy", np.ones(1, "f4"))
    refusal = refusal_of(tmp_path / "m.mlir", "--inputs", tmp_path / "x.npy")
    assert f"out of memory: cannot allocate {4 * elements} bytes" in refusal


HOSTILE = '../a"b\\ \x1b[2J\n}, ] <é> %s'
SHOWN = '../a"b\\ \\x1b[2J\\x0a}, ] <é> %s'


def test_names_stay_text(tmp_path, monkeypatch):
    """An input, a weight and a source file have a name that would break out of any output."""
    (work := tmp_path / "work").mkdir()
    monkeypatch.chdir(work)
    entries = entries_of("weights.pt2")
    source = json.dumps(HOSTILE.replace("\n", ""))[1:-1]
    for entry in PROGRAM, "data/weights/model_weights_config.json":
        text = entries[entry].decode().replace("generate.py", source)
        for name in "x", "turned":
            text = text.replace(f'"{name}"', json.dumps(HOSTILE + name))
        entries[entry] = text
    pack(work / "m.pt2", entries | {"../../escaped": "x"})

    np.savez("none.npz", a=np.zeros(1), b=np.zeros(1))
    tool("atenc", "import", "m.pt2", "-o", "m.mlir")
    tool("atenc", "compile", "m.mlir", "-o", "m.atenc")
    assert tool("atenc", "import", "m.mlir").stdout == (work / "m.mlir").read_text()
    for model in "m.pt2", "m.mlir", "m.atenc":
        assert f"  {SHOWN}x: f32[2, 3]" in tool("atenc", "inspect", model).stdout
    assert "\\x1b[2J" in error_of("run", "m.atenc", "--inputs", "none.npz")

    flags = ["--target", "hpu-sim", "--profile", "--trace", "trace.json"]
    report = tool("atenc", "run", "m.pt2", *flags).stdout
    assert "\\x1b[2J" in report
    assert "\x1b" not in report
    assert "<é> %s" in str(json.loads((work / "trace.json").read_text()))
    written = {path.name for path in tmp_path.rglob("*")} - {"none.npz"}
    assert written == {"work", "m.pt2", "m.mlir", "m.safetensors", "m.atenc", "trace.json"}
