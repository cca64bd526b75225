"""seeds.py FOLDER: writes valid inputs for each parser into a folder of its name."""

import hashlib
import io
import re
import struct
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
from safetensors.numpy import save

ROOT = Path(__file__).parents[2]


def parts_of(content):
    """The pickles, graphs and sizes of an archive, and of those inside it."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        for name in archive.namelist():
            member = archive.read(name)
            if name.endswith(".pkl"):
                yield "pickle", member
            elif member.startswith(b"PK\3\4"):
                yield from parts_of(member)
            elif name.endswith("models/model.json"):
                yield "graph", member
                for text in re.findall(rb'"expr_str": ?"(.*?)"', member):
                    yield "expression", text


def compiled(model):
    """The model's file for each target that takes it, and the plan in that."""
    for target in ("cpu", "hpu-sim", "cuda-emu"):
        with tempfile.NamedTemporaryFile() as file:
            command = [ROOT / "build/bin/atenc", "compile", model, "--target", target]
            command.append("--keep-example-inputs")
            if subprocess.run([*command, "-o", file.name], capture_output=True).returncode == 0:
                content = Path(file.name).read_bytes()
                yield "program", content
                yield "program", content[64 : 64 + struct.unpack_from("<Q", content, 16)[0]]


def tensor_files():
    x = np.arange(6).reshape(2, 3)
    tensors = {"a": x.astype("f4"), "b": x > 2, "c": x[:0], "d": np.array(1.5)}
    yield "tensors", save(tensors)
    for write in (
        lambda file: np.save(file, x),
        lambda file: np.save(file, x.T.astype(">f2")),
        lambda file: np.savez(file, **tensors),
        lambda file: np.savez_compressed(file, **tensors),
    ):
        write(file := io.BytesIO())
        yield "tensors", file.getvalue()


def seeds():
    for path in (ROOT / "test/fixtures").iterdir():
        if path.suffix in (".pt2", ".pt", ".zip") and zipfile.is_zipfile(path):
            yield "archive", path.read_bytes()
            yield from parts_of(path.read_bytes())
            yield from compiled(path)
    yield "tensors", (ROOT / "test/fixtures/checkpoint.pt").read_bytes()
    for text in (
        "Max(1, FloorDiv(s0 + 3, 2)) * Mod(s1, 4) - Min(s0, s1)**2",
        "Piecewise((s0, Eq(s0, s1)), (CeilToInt(IntTrueDiv(s1, 3)), True))",
        "not (s0 >= 2 and s1 % 3 != 0) or -s0 // 7 < TruncToInt(1.5 * ToFloat(s1))",
    ):
        yield "expression", text.encode()
    yield from tensor_files()
    for path in (ROOT / "test/fuzz/findings").glob("*/*"):
        yield path.parent.name, path.read_bytes()


if __name__ == "__main__":
    for parser, content in seeds():
        folder = Path(sys.argv[1], parser)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / hashlib.sha1(content).hexdigest()).write_bytes(content)
