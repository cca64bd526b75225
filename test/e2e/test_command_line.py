"""The tools, from a .pt2 to outputs."""

import re
import subprocess

import pytest
import torch

from harness import (
    BIN,
    LLAVA,
    LLAVA_OUTPUTS,
    assert_same,
    error_of,
    export,
    run_on_command_line,
    save,
    tool,
)


def test_compiled_file_runs_without_the_compiler(tmp_path):
    tool("atenc", "compile", LLAVA, "-o", tmp_path / "llava.atenc", "--keep-example-inputs")
    done = tool("atenc-run", tmp_path / "llava.atenc", "--expect", LLAVA_OUTPUTS)
    assert "outputs match" in done.stdout


def test_runner_links_no_llvm():
    def uses_llvm(name):
        libraries = subprocess.check_output(["ldd", BIN / name], text=True)
        has_symbols = re.search(rb"_ZN4(llvm|mlir)", (BIN / name).read_bytes())
        return bool(has_symbols or re.search("libLLVM|libMLIR", libraries))

    assert uses_llvm("atenc")
    assert not uses_llvm("atenc-run")


def test_imported_text_and_weights_compile_again(tmp_path):
    program = torch.export.load(LLAVA)
    _, *inputs = save(program, program.example_inputs[0], tmp_path)
    tool("atenc", "import", LLAVA, "-o", tmp_path / "llava.mlir")
    done = tool("atenc", "run", tmp_path / "llava.mlir", *inputs, "--expect", LLAVA_OUTPUTS)
    assert "outputs match" in done.stdout


def test_masked_scatter_decomposes_into_cumsum():
    def ops(text):
        return set(re.findall(r"= aten\.(\w+)", text))

    imported = tool("atenc", "import", LLAVA).stdout
    lowered = tool("atenc-opt", "--aten-functionalize", "--aten-decompose", stdin=imported).stdout
    assert "masked_scatter" in ops(imported) - ops(lowered)
    assert "cumsum" in ops(lowered)
    assert ops(tool("atenc-opt", stdin=lowered).stdout) == ops(lowered)


def test_mutated_input_is_written_under_its_name(tmp_path):
    program = export(lambda x, y: x.add_(y) * 2, torch.zeros(3), torch.zeros(3))
    x, y = torch.randn(3), torch.randn(3)
    assert_same(run_on_command_line(program, (x, y), tmp_path), ([(x + y) * 2], [x + y, y]))


def test_number_that_export_fixed_is_an_output(tmp_path):
    def fn(x):
        return x + 1, x.shape[0], x * 2, 0.1, True

    x = torch.randn(3)
    outputs, _ = run_on_command_line(export(fn, x), (x,), tmp_path)
    assert [y.tolist() for y in outputs] == [(x + 1).tolist(), 3, (x * 2).tolist(), 0.1, True]


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (torch.ones(4), "dimension 0 of input 'args_0' to be 3, but it is 4"),
        (torch.full((3,), 2**24 + 1), "input 'args_0': expects values that f32 holds"),
    ],
)
def test_wrong_input(x, message, tmp_path):
    assert message in error_of("run", *save(export(torch.neg, torch.ones(3)), [x], tmp_path))


def test_short_source_names_the_op_and_line_and_writes_nothing(tmp_path):
    args = torch.zeros(4), torch.ones(4, dtype=torch.bool), torch.ones(3)
    program = export(lambda x, mask, source: x.masked_scatter(mask, source), *args)
    message = error_of("run", *save(program, args, tmp_path), "--outputs", tmp_path / "out")
    assert "aten.masked_scatter" in message
    assert re.search(r"\.py:\d+", message)
    assert "unsupported" not in message
    assert not (tmp_path / "out").exists()


def test_index_out_of_range(tmp_path):
    args = torch.tensor([0, 41]), torch.ones(5, 2)
    program = export(torch.nn.functional.embedding, *args)
    message = error_of("run", *save(program, args, tmp_path))
    assert "aten.embedding" in message
    assert re.search(r"\b41\b", message)
    assert "unsupported" not in message


def test_unsupported_op_stops_a_compile_but_not_an_inspection(tmp_path):
    model, *_ = save(export(torch.poisson, torch.ones(2)), [torch.ones(2)], tmp_path)
    message = error_of("compile", model, "-o", tmp_path / "model.atenc")
    assert "unsupported" in message
    assert "aten.poisson" in message
    assert not (tmp_path / "model.atenc").exists()
    assert "aten.poisson" in tool("atenc", "inspect", model).stdout


@pytest.mark.parametrize("kept", [0, 0.01, 0.5, 0.999])
def test_truncated_archive(kept, tmp_path):
    content = LLAVA.read_bytes()
    (tmp_path / "cut.pt2").write_bytes(content[: int(kept * len(content))])
    message = error_of("run", tmp_path / "cut.pt2")
    assert "cut.pt2" in message
    assert "unsupported" not in message


@pytest.mark.parametrize("args", [[], ["run"], ["frob", LLAVA], ["run", LLAVA, "--frob"]])
def test_wrong_usage(args):
    assert "--help" in tool("atenc", *args, status=2).stderr
