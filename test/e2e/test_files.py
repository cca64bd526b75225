"""Models and tensors in the forms in which users have them."""

import gzip
import io
import json
import os
import pickle
import zipfile

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file

from archives import FIXTURES, entries_of, pack
from harness import LLAVA, error_of, tool

WEIGHTS = FIXTURES / "weights.pt2"
X = np.arange(6, dtype=np.float32).reshape(2, 3)


def weights_of(x):
    """What the fixture computes."""
    turned = np.arange(10, 16, dtype=np.float32).reshape(3, 2).T
    return (x * X + X) * turned + turned[1] * 0.5


def outputs_of(folder, *args):
    tool("atenc", "run", *args, "--outputs", folder / "out")
    return load_file(folder / "out")


def assert_runs_as_weights(model, folder):
    np.save(folder / "x.npy", X - 2)
    got = outputs_of(folder, model, "--inputs", folder / "x.npy")
    np.testing.assert_array_equal(got["output_0"], weights_of(X - 2), strict=True)


def identity(folder, **types):
    """A model that returns its inputs, whose types are such as "[2], f32"."""
    full = {name: f'!aten.tensor<{type}, "cpu">' for name, type in types.items()}
    arguments = ", ".join(
        f'%{name}: {type} {{aten.name = "{name}"}}' for name, type in full.items()
    )
    values, results = ", ".join(f"%{name}" for name in full), ", ".join(full.values())
    text = f"func.func @main({arguments}) -> ({results}) {{ return {values} : {results} }}"
    (folder / "identity.mlir").write_text(text)
    return folder / "identity.mlir"


@pytest.mark.parametrize("version", ["2.9", "2.14"])
def test_archive_of_the_oldest_and_the_newest_pytorch(version, tmp_path):
    model = FIXTURES / f"torch-{version}.pt2"
    assert json.loads(entries_of(model.name)["models/model.json"])["torch_version"].startswith(
        f"{version}."
    )
    program = torch.export.load(model)
    args, kwargs = program.example_inputs
    x, mask, source = torch.randn(7, 3), torch.randn(7, 2) > 0, torch.randn(8)
    mask[4:] = False
    np.savez(tmp_path / "in.npz", x=x, pair_mask=mask, pair_source=source)
    for inputs, flags in [
        (args, []),
        ((x, {"mask": mask, "source": source}), ["--inputs", tmp_path / "in.npz"]),
    ]:
        got = [torch.tensor(y) for _, y in sorted(outputs_of(tmp_path, model, *flags).items())]
        torch.testing.assert_close(got, list(program.module()(*inputs, **kwargs)))


@pytest.mark.parametrize("folder", ["", "./", "downloads/modèle 1/"])
@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_archive_zipped_again(folder, method, tmp_path):
    entries = {"data/": ""} | entries_of("weights.pt2")
    assert_runs_as_weights(pack(tmp_path / "m.pt2", entries, folder, method), tmp_path)


def test_archive_zipped_by_macos_or_windows(tmp_path):
    entries = {f"m/{name}": content for name, content in entries_of("weights.pt2").items()}
    macos = {"__MACOSX/m/models/._model.json": "x", ".DS_Store": "x"} | entries
    windows = {name.replace("/", "\\"): content for name, content in entries.items()}
    for variant in macos, windows:
        assert_runs_as_weights(pack(tmp_path / "m.pt2", variant, folder=""), tmp_path)


class SparseFile(io.FileIO):
    """Leaves a hole in place of `ZEROS`."""

    ZEROS = bytes(1 << 26)

    def write(self, content):
        if content is not self.ZEROS:
            return super().write(content)
        self.seek(len(content), os.SEEK_CUR)
        return len(content)


def test_archive_of_over_4_gib(tmp_path):
    """The weights, and all other entries, come after 4 GiB of their own storage."""
    entries = entries_of("weights.pt2")
    config = json.loads(entries["data/weights/model_weights_config.json"])
    storage = config["config"]["turned"]["path_name"]
    for weight in config["config"].values():
        if weight["path_name"] == storage:
            weight["tensor_meta"]["storage_offset"]["as_int"] += 1 << 30
    entries["data/weights/model_weights_config.json"] = json.dumps(config)
    with SparseFile(tmp_path / "big.pt2", "w") as file, zipfile.ZipFile(file, "w") as archive:
        # This length of the name aligns the entry, as PyTorch would.
        folder = "m" * (-(50 + len(f"/data/weights/{storage}")) % 8 + 8)
        with archive.open(f"{folder}/data/weights/{storage}", "w", force_zip64=True) as entry:
            for _ in range(64):
                entry.write(SparseFile.ZEROS)
            entry.write(entries.pop(f"data/weights/{storage}"))
        for name, content in entries.items():
            archive.writestr(f"{folder}/{name}", content)
    assert (tmp_path / "big.pt2").stat().st_size > 1 << 32
    assert_runs_as_weights(tmp_path / "big.pt2", tmp_path)
    (tmp_path / "big.pt2").unlink()


def test_path_with_spaces_accents_and_an_equals_sign(tmp_path):
    folder = tmp_path / "mes modèles" / "lr=0.1"
    folder.mkdir(parents=True)
    (folder / "é 1.pt2").write_bytes(WEIGHTS.read_bytes())
    tool("atenc", "import", folder / "é 1.pt2", "-o", folder / "é 2.mlir")
    tool("atenc", "compile", folder / "é 2.mlir", "-o", folder / "é 3.atenc")
    assert_runs_as_weights(folder / "é 3.atenc", folder)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_text_from_windows(encoding, tmp_path):
    model = tmp_path / "m.mlir"
    tool("atenc", "import", WEIGHTS, "-o", model)
    model.write_text("// modèle\n" + model.read_text(), encoding, newline="\r\n")
    assert_runs_as_weights(model, tmp_path)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_arrays_of_every_dtype_and_order(save, tmp_path):
    dtypes = {"bool": "?", "u8": "u1", "i8": "i1", "i16": "i2", "i32": "i4", "i64": "i8"}
    dtypes |= {"f16": "f2", "f32": "f4", "f64": "f8"}
    values = np.arange(24).reshape(2, 3, 4) * 5
    arrays, types = {}, {}
    for dtype, code in dtypes.items():
        for order, ending in ("C", "<"), ("F", "<"), ("C", ">"), ("F", ">"):
            name = f"x{len(arrays)}"
            arrays[name], types[name] = values.astype(ending + code, order), f"[2, 3, 4], {dtype}"
    arrays |= {"scalar": np.float32(1.5), "empty": np.zeros((0, 2), np.float32)}
    types |= {"scalar": "[], f32", "empty": "[0, 2], f32"}
    save(tmp_path / "in.npz", **arrays)
    got = outputs_of(tmp_path, identity(tmp_path, **types), "--inputs", tmp_path / "in.npz")
    for position, array in enumerate(arrays.values()):
        native = np.asarray(array, array.dtype.newbyteorder("="))
        np.testing.assert_array_equal(got[f"output_{position}"], native, strict=True)


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_lone_array_needs_no_name(version, tmp_path):
    with (tmp_path / "batch.npy").open("wb") as file:
        np.lib.format.write_array(file, np.asfortranarray(X), version)
    np.save(tmp_path / "golden.npy", weights_of(X))
    files = ["--inputs", tmp_path / "batch.npy", "--expect", tmp_path / "golden.npy"]
    assert "outputs match" in tool("atenc", "run", WEIGHTS, *files).stdout


def test_arrays_by_name_or_position(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = identity(tmp_path, b="[2, 3], f32", a="[2, 3], f32")
    for name, array in ("b", X), ("a", -X), ("first", X), ("second", -X):
        np.save(name, array)
    np.savez("both", X, -X)
    for words in "a=second.npy b=first.npy", "a.npy --inputs b.npy", "a.npy b.npy", "both.npz":
        got = outputs_of(tmp_path, model, "--inputs", *words.split())
        np.testing.assert_array_equal([got["output_0"], got["output_1"]], [X, -X])
    for words, message in [
        ("first.npy", "no input 'first'; its inputs are b, a"),
        ("a.npy a=first.npy", "'a' is given twice"),
        ("both.npz a=first.npy", "'a' is given both as 'arr_1' and as 'a'"),
        ("a=both.npz", "expects one tensor for 'a', but there are 2"),
    ]:
        assert message in error_of("run", model, "--inputs", *words.split())


def saved(save, *args):
    stream = io.BytesIO()
    save(stream, *args)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (saved(np.save, X.astype("f8") * 1e300), "it is f64 and has 1e+300 at [0, 1]"),
        (saved(np.save, np.full((2, 3), 2**63, "u8")), "has 9223372036854775808"),
        (saved(np.save, X.astype("c8")), "expects f32, but it is complex64"),
        (saved(np.save, np.zeros(2, "f4,f4")), "unsupported dtype: a structure"),
        (saved(np.save, {"x": X}), "pickled objects"),
        (saved(np.save, X)[:-1], "expects 24 bytes for f32[2, 3], but there are 23"),
        (saved(np.save, X)[:40], "the array ends early"),
        (saved(np.save, X).replace(b"(2, 3)", b"(2; 3)"), "no valid 'shape'"),
        (saved(np.savez, X)[:-30], "cut short"),
        (saved(lambda file: torch.save(torch.eye(2).to_sparse(), file)), "not plain data"),
        (saved(lambda file: torch.save(torch.ones(2, 3)._neg_view(), file)), "not plain data"),
        (pickle.dumps({}), "write it again with torch.save"),
        (WEIGHTS.read_bytes(), "it is a .pt2"),
        (b"1,2,3\n", "it is text"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_wrong_tensor_file(content, message, tmp_path):
    (tmp_path / "x.npy").write_bytes(content)
    assert message in error_of("run", WEIGHTS, "--inputs", tmp_path / "x.npy")


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_other_files_are_named(tmp_path):
    module = torch.nn.Linear(2, 2)
    legacy = {"_use_new_zipfile_serialization": False}
    export = "torch.export.save(torch.export.export("
    for content, what, advice in [
        (saved(lambda file: torch.save(module.state_dict(), file)), "checkpoint", export),
        (saved(lambda file: torch.save(module, file, **legacy)), "checkpoint", export),
        (saved(lambda file: torch.jit.save(torch.jit.script(module), file)), "TorchScript", export),
        (pickle.dumps({}), "a pickle", export),
        (saved(np.save, X), ".npy", export),
        (saved(np.savez, X), ".npz", export),
        ((FIXTURES / "inductor.zip").read_bytes(), "AOTInductor", export),
        ((FIXTURES / "old.zip").read_bytes(), "2.8 or older", "save it again"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer", "git lfs pull"),
        (b"\n<!DOCTYPE html>", "a web page", "download"),
        (gzip.compress(WEIGHTS.read_bytes()), "gzip", "unpack"),
        (pack(io.BytesIO(), {"m.pt2": WEIGHTS.read_bytes()}).getvalue(), "m.pt2", "unpack"),
        (
            pack(io.BytesIO(), entries_of("weights.pt2"), method=zipfile.ZIP_BZIP2).getvalue(),
            "packed in another way",
            "zip -r",
        ),
    ]:
        (tmp_path / "model.pt2").write_bytes(content)
        message = error_of("run", tmp_path / "model.pt2")
        assert what in message
        assert advice in message


def test_outputs_do_not_replace_the_model_or_pose_as_numpy(tmp_path):
    model = tmp_path / "m.pt2"
    model.write_bytes(LLAVA.read_bytes())
    for path, message in (model, "would overwrite the model"), ("y.npy", "writes safetensors"):
        assert message in tool("atenc", "run", model, "--outputs", path, status=2).stderr
    assert model.read_bytes() == LLAVA.read_bytes()
