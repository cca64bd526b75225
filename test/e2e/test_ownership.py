"""A program owns its weights, and its file holds nothing but the model."""

import contextlib
import os
import shutil
import struct
from pathlib import Path

import pytest
import torch

import atenc
from harness import assert_same, error_of, export, tool
from workloads.case import Function

IDS = torch.arange(0, 2000, 250)


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_model(stem):
    """Writes it in every form. One weight is packed, and one is used as it is."""
    model = torch.nn.Sequential(torch.nn.Embedding(2000, 64), torch.nn.Linear(64, 64))
    torch.export.save(torch.export.export(model, (IDS,)), f"{stem}.pt2")
    tool("atenc", "import", f"{stem}.pt2", "-o", f"{stem}.mlir")
    tool("atenc", "compile", f"{stem}.pt2", "-o", f"{stem}.atenc")
    return model


def test_program_outlives_its_files():
    expected = write_model("old")(IDS)
    write_model("new")
    programs = [atenc.compile("old.pt2"), atenc.compile("old.mlir"), atenc.load("old.atenc")]
    for suffix in ("pt2", "safetensors", "atenc"):
        shutil.copyfile(f"new.{suffix}", f"old.{suffix}")
    assert_same([program(IDS) for program in programs], [expected] * 3)
    for suffix in ("pt2", "safetensors", "atenc"):
        os.truncate(f"old.{suffix}", 0)
    assert_same([program(IDS) for program in programs], [expected] * 3)


def test_damaged_weight_is_refused_unless_mapped():
    model = write_model("m")
    for path in (Path("m.pt2"), Path("m.atenc")):
        content = bytearray(path.read_bytes())
        content[content.index(model[0].weight[1].detach().numpy().tobytes())] ^= 1
        path.write_bytes(content)
        assert "the file is damaged" in error_of("run", path)
    with pytest.raises(ValueError, match="damaged"):
        atenc.load("m.atenc")
    # No input reads the damaged row.
    assert_same(atenc.load("m.atenc", map=True)(IDS), model(IDS))
    tool("atenc-run", "m.atenc", "--map", "--bench")
    assert "--map is for" in tool("atenc", "run", "m.pt2", "--map", status=2).stderr


def test_archive_without_checksums():
    torch.serialization.set_crc32_options(False)
    try:
        write_model("m")
        torch.save(IDS, "ids.pt")
    finally:
        torch.serialization.set_crc32_options(True)
    from_examples = tool("atenc", "run", "m.pt2").stdout
    assert tool("atenc", "run", "m.pt2", "--inputs", "ids.pt").stdout == from_examples


class Views(torch.nn.Module):
    def __init__(self, table):
        super().__init__()
        self.register_buffer("column", table[:, :1])
        self.register_buffer("turned", table[::2, 1:3].T)
        self.register_buffer("expanded", table[:, 3:4].expand(-1, 5))
        self.register_buffer("windows", table[:2, 4:12].unfold(1, 4, 1))
        self.register_buffer("count", table[:4, 12])

    def forward(self, rows):
        self.count.add_(1)
        picked = self.column[rows], self.turned[:, rows], self.expanded[rows]
        return *picked, self.windows[rows % 2], self.count * 2, rows.double().sin()


@pytest.mark.parametrize("target", ["cpu", "hpu-sim", "cuda-emu"])
def test_file_holds_only_the_model(target):
    table, rows = torch.randn(64, 16), torch.tensor([29, 17, 11, 23])
    # Apart, since a buffer that is written may not share memory with another.
    model = Views(table)
    model.count = table.clone()[:4, 12]
    torch.export.save(torch.export.export(model, (rows,)), "m.pt2")
    tool("atenc", "compile", "m.pt2", "--target", target, "-o", "m.atenc")
    content = Path("m.atenc").read_bytes()
    secrets = [struct.pack("f", x) for x in table[:, 13:].flatten()]
    secrets += [rows.numpy().tobytes(), os.fsencode(Path(__file__).parent)]
    assert [secret for secret in secrets if secret in content] == []
    assert Path(__file__).name.encode() in content
    with pytest.warns() if target == "hpu-sim" else contextlib.nullcontext():
        program = atenc.load("m.atenc")
    assert_same([program(rows), program(rows)], [model(rows), model(rows)])


def test_sliced_weight_takes_only_its_own_room():
    class Column(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("first", torch.randn(1000, 1000)[:, 0])

        def forward(self, rows):
            return self.first[rows]

    atenc.compile(torch.export.export(Column(), (IDS // 2,))).save("m.atenc")
    assert Path("m.atenc").stat().st_size < 50_000


def test_bench_makes_up_inputs_of_the_exported_sizes():
    def fn(ids, table, mask, source):
        return table[ids].view(-1, 21), source.new_zeros(3).masked_scatter(mask, source)

    args = torch.zeros(35).long(), torch.ones(1, 3), torch.zeros(3).bool(), torch.ones(2)
    sizes = (({0: 7 * torch.export.Dim("n", min=2)}, None, None, None),)
    program = torch.export.export(Function(fn), args, dynamic_shapes=sizes)
    atenc.compile(program).save("m.atenc")
    report = tool("atenc-run", "m.atenc", "--bench").stdout
    assert "made-up inputs: args_0 i64[35], args_1 f32[1, 3]" in report
    assert "run: " in report
    assert "output_0" not in report
    for flags in ([], ["--bench", "--outputs", "out"]):
        assert "give --inputs" in error_of("run", "m.atenc", *flags)


def test_bench_says_when_no_made_up_input_passes():
    def fn(x):
        torch._check(x.item() == 5)
        return x + x.item()

    atenc.compile(export(fn, torch.tensor(5))).save("m.atenc")
    assert "refuses made-up inputs, so give --inputs" in error_of("run", "m.atenc", "--bench")
