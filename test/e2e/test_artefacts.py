"""An .atenc file on another machine, and in a later version."""

import re
import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file
from torchvision import ops

import atenc
from harness import LLAVA, LLAVA_OUTPUTS, MODEL_TOLERANCE, ROOT, assert_same, error_of, tool

FIXTURES = ROOT / "test/fixtures"


def compiled(path, *flags, model=LLAVA):
    tool("atenc", "compile", model, "-o", path, "--keep-example-inputs", *flags)
    return path


def host_flags():
    return Path("/proc/cpuinfo").read_text().split()


@pytest.mark.parametrize("cpu", ["x86-64", "x86-64-v2", "x86-64-v3"])
def test_code_for_an_older_cpu_uses_nothing_newer(cpu, tmp_path):
    if cpu == "x86-64-v3" and "avx2" not in host_flags():
        pytest.skip("needs AVX2")
    tool("atenc-run", compiled(tmp_path / "m.atenc", "--cpu", cpu), "--expect", LLAVA_OUTPUTS)
    assembly = tool("atenc", "compile", LLAVA, "--cpu", cpu, "--emit", "asm", "-o", "-").stdout
    assert set(re.findall(r"\b([yz])mm\d", assembly)) == ({"y"} if cpu == "x86-64-v3" else set())


def test_code_for_other_features_is_saved_and_inspected_but_refused_by_name(tmp_path):
    # No processor has both.
    cpu, feature = ("x86-64-v4", "avx512f") if "xop" in host_flags() else ("bdver2", "xop")
    path = compiled(tmp_path / "m.atenc", "--cpu", cpu)
    assert feature in tool("atenc", "inspect", path).stdout
    refusal = rf"features that this machine lacks: .*\b{feature}\b"
    assert re.search(refusal, tool("atenc-run", path, status=1).stderr)
    assert re.search(refusal, error_of("run", LLAVA, "--cpu", cpu))
    with pytest.raises(ValueError, match=refusal):
        atenc.load(path)


def test_unknown_cpu():
    assert "unknown cpu 'z80'" in error_of("run", LLAVA, "--cpu", "z80")


@pytest.mark.parametrize("target", ["cpu", "cuda", "hpu-sim"])
def test_same_bytes_from_any_path_with_or_without_the_cache(target, tmp_path, monkeypatch):
    files = []
    for index, cache in enumerate(["/dev/null", tmp_path / "cache", tmp_path / "cache"]):
        monkeypatch.setenv("ATENC_CACHE_DIR", str(cache))
        model = shutil.copy(LLAVA, tmp_path / f"{index}.pt2")
        files.append(compiled(tmp_path / f"{index}.atenc", "--target", target, model=model))
    assert len({file.read_bytes() for file in files}) == 1


class WarnsAndChecks(torch.nn.Module):
    def forward(self, x, index):
        kept = ops.nms(x[:, :4], x[:, 4], 0.3)
        torch._check(kept.shape[0] >= 2)
        return kept, torch.fft.rfft(x).abs(), x.double().cumsum(0), x[index]


@pytest.mark.parametrize("target", ["cpu", "cuda-emu", "hpu-sim"])
def test_file_names_its_source_but_no_folder(target, tmp_path):
    exported = torch.export.export(WarnsAndChecks(), (torch.rand(6, 8), torch.tensor([1])))
    with pytest.warns(UserWarning, match="^atenc: "):
        atenc.compile(exported, target).save(tmp_path / "m.atenc")
    content, source = (tmp_path / "m.atenc").read_bytes(), Path(__file__)
    assert source.name.encode() in content
    assert str(source.parent).encode() not in content


@pytest.mark.parametrize(("offset", "message"), [(100, "its checksum"), (-100, "its weights")])
def test_damaged_file_of_version_1(offset, message, tmp_path):
    content = bytearray((FIXTURES / "version-1/cpu.atenc").read_bytes())
    content[offset] ^= 1
    (tmp_path / "m.atenc").write_bytes(content)
    assert f"the file is damaged: {message}" in error_of("run", tmp_path / "m.atenc")


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("name", ["cpu.atenc", "cuda-emu.atenc", "hpu-sim.atenc", "model.mlir"])
def test_stored_files_run(version, name):
    """Users keep such files, so these are never written again."""
    folder = FIXTURES / f"version-{version}"
    inputs = ["--inputs", folder / "inputs.safetensors"]
    done = tool("atenc", "run", folder / name, *inputs, "--expect", folder / "outputs.safetensors")
    assert "outputs match" in done.stdout


@pytest.mark.parametrize("version", [1, 2])
def test_stored_file_keeps_its_call_signature_and_state(version):
    folder = FIXTURES / f"version-{version}"
    program, inputs = atenc.load(folder / "cpu.atenc"), load_file(folder / "inputs.safetensors")
    first, second = (program(inputs["ids"], mask=inputs["mask"]) for _ in range(2))
    assert_same(first["y"], load_file(folder / "outputs.safetensors")["output_0"])
    assert_same([first["calls"], second["calls"]], [torch.tensor(1), torch.tensor(2)])


@pytest.mark.parametrize("target", ["cpu", "cuda-emu", "hpu-sim"])
def test_stored_entries_share_their_state(target):
    folder = FIXTURES / "version-2"
    session = atenc.load(folder / f"entries-{target}.atenc").session()
    stored = load_file(folder / "entries.safetensors")
    got = [session["write"](stored["x"], stored["position"]), *session["read"](stored["x"])]
    assert_same(got, [stored[f"output_{i}"] for i in range(5)], **MODEL_TOLERANCE)
