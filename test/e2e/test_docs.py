"""The commands, code and links of the README and the manual."""

import re
import shlex
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

import atenc
from harness import BIN, ROOT, assert_same, tool
from random_graphs.search import check
from workloads.zoo import ZOO

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def blocks(*languages):
    """The page's name and the text of each block of code."""
    pattern = re.compile(rf"^```(?:{'|'.join(languages)})\n(.*?)^```", re.MULTILINE | re.DOTALL)
    return [(page.stem, text) for page in PAGES for text in pattern.findall(page.read_text())]


def each(cases):
    return pytest.mark.parametrize(("page", "text"), cases, ids=[page for page, _ in cases])


LINES = [(page, line) for page, text in blocks("sh") for line in text.splitlines()]
USES_A_TOOL = re.compile(r"(mpirun -n \d+ )?atenc(-run|-opt)? ")


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.table = torch.nn.Embedding(10, 8)

    def forward(self, input_ids, attention_mask=None):
        x = self.table(input_ids).softmax(-1)
        return x if attention_mask is None else x * attention_mask[..., None]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """A folder with the files that the pages name."""
    folder = tmp_path_factory.mktemp("docs")
    inputs = {"input_ids": torch.tensor([[1, 2, 3]]), "attention_mask": torch.ones(1, 3)}
    torch.export.save(torch.export.export(Model(), tuple(inputs.values())), folder / "model.pt2")
    llama = ZOO["llama"]("tiny")
    torch.export.save(torch.export.export(llama.module, llama.args), folder / "llama.pt2")
    tool(
        "atenc",
        "compile",
        folder / "model.pt2",
        "-o",
        folder / "model.atenc",
        "--keep-example-inputs",
    )
    save_file(inputs, folder / "in.safetensors")
    np.savez(folder / "batch.npz", **inputs)
    np.save(folder / "ids.npy", inputs["input_ids"])
    np.save(folder / "mask.npy", inputs["attention_mask"])
    shutil.copytree(ROOT / "examples/tutorial", folder / "examples/tutorial")
    shutil.copy(ROOT / "runtime/devices/hpu/gaudi2.json", folder / "mine.json")
    return folder


@pytest.fixture
def in_folder(files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "work"))
    monkeypatch.setenv("PATH", str(BIN), prepend=":")
    for name in ("ALLOW_RUN_AS_ROOT", "ALLOW_RUN_AS_ROOT_CONFIRM", "MCA_rmaps_base_oversubscribe"):
        monkeypatch.setenv(f"OMPI_{name}", "1")


@each([case for case in LINES if USES_A_TOOL.match(case[1])])
def test_command_runs(page, text, in_folder):
    done = subprocess.run(["bash", "-c", text], capture_output=True, text=True, timeout=300)
    if "--target cuda " in text and "cuda-emu" in done.stderr:
        pytest.skip("needs a GPU")
    assert done.returncode == 0, done.stderr


@each([case for case in LINES if re.match(r"(\w+=\S+ )?\.venv/bin/python ", case[1])])
def test_python_script_starts(page, text):
    words = shlex.split(text.replace(".venv/bin/python", sys.executable), comments=True)
    done = subprocess.run(["env", *words, "--help"], cwd=ROOT, capture_output=True, text=True)
    assert done.stdout.startswith("usage:"), done.stderr


@each([case for case in LINES if re.search(r"scripts/|\.py\b", case[1])])
def test_script_exists_and_has_the_flags(page, text):
    words = shlex.split(text, comments=True)
    script = next(word for word in words if re.search(r"^scripts/|\.py$", word))
    source = (ROOT / script).read_text() + (ROOT / "test/e2e/conftest.py").read_text()
    assert [flag for flag in words if flag.startswith("--") and f'"{flag}"' not in source] == []


@each([case for case in blocks("python") if case[0] != "sharding"])
def test_python_runs(page, text, in_folder):
    model, ids = Model(), torch.tensor([[1, 2, 3]])
    given = {
        "__name__": "__main__",
        "torch": torch,
        "atenc": atenc,
        "check": check,
        "model": model,
        "example_inputs": (ids,),
        "exported": torch.export.export(model, (ids,)),
        "ids": ids,
        "x": ids,
        "y": torch.zeros(1, 3, 8),
        "criterion": torch.nn.MSELoss(),
        "optimizer": torch.optim.SGD(model.parameters()),
    }
    exec(text, given)
    for name in given.keys() & {"fast", "compiled", "program", "model"}:
        assert_same(given[name](ids), model(ids))


SHARDED = """
import atenc, torch
from torch.distributed import init_device_mesh
from torch.distributed.tensor import Shard, distribute_tensor
class Model(torch.nn.ModuleDict):
    def forward(self, x):
        return self.mlp.up(x)
torch.manual_seed(0)
model, x = Model({{"mlp": torch.nn.ModuleDict({{"up": torch.nn.Linear(4, 6)}})}}), torch.randn(8, 4)
exported = torch.export.export(model, (x,))
{}
torch.testing.assert_close(y.full_tensor(), model(x))
# A thread of gloo's that still frees a tensor when Python exits aborts the process.
torch.distributed.barrier()
torch.distributed.destroy_process_group()
"""


@each([case for case in blocks("python") if case[0] == "sharding"])
def test_sharded_python_runs(page, text, tmp_path):
    (script := tmp_path / "script.py").write_text(SHARDED.format(text))
    launcher = ["torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    subprocess.run([sys.executable, "-m", *launcher, "--nproc-per-node=2", script], check=True)


CALLS_PREDICT = """
int main() { return !predict(atenc::Executable::load("model.atenc")->exampleInputs()); }"""
# Its ranks need a launcher, and so it is only linked.
AROUND_SHARDING = """#include <atenc/Compiler.h>
void run(atenc::Model *model, std::span<const atenc::Tensor> ownParts) {{ {} }}
int main() {{}}"""


@each(blocks("cpp", "c"))
def test_native_code_builds_and_runs(page, text, in_folder):
    if page == "adding-an-op":
        sources = ROOT.glob("passes/formulas/families/*.cpp")
        assert any(text in source.read_text() for source in sources)
        return
    if "<atenc/c.h>" in text:
        command = ["clang-22", "-xc", "-std=c99"]
    else:
        command = ["clang++-22", "-xc++", "-std=c++20", "-latenc-compiler"]
        text = AROUND_SHARDING.format(text) if page == "sharding" else text + CALLS_PREDICT
    libraries = BIN.parent / "lib"
    command += ["-", f"-I{ROOT}/include", f"-L{libraries}", f"-Wl,-rpath,{libraries}"]
    subprocess.run([*command, "-latenc-runtime"], input=text, text=True, check=True)
    subprocess.run(["./a.out"], check=True)


@each([case for case in blocks("mlir") if "return" in case[1]])
def test_whole_function_parses(page, text):
    assert "func.func @main" in tool("atenc-opt", stdin=text).stdout


TUTORIAL = (ROOT / "docs/internals/tutorial.md").read_text()
LISTINGS = re.findall(r"```sh\n([^`]*)\n```\n\n```text\n([^`]*)```", TUTORIAL)


def test_tutorial_shows_its_source_and_a_listing_for_each_step():
    assert (ROOT / "examples/tutorial/scatter.mlir").read_text() in TUTORIAL
    assert len(LISTINGS) == TUTORIAL.count("```text") > 0


@pytest.mark.parametrize(("command", "listing"), LISTINGS, ids=[x[0] for x in LISTINGS])
def test_tutorial_listing_is_in_the_output(command, listing, in_folder, monkeypatch):
    monkeypatch.setenv("ATENC_CPU", "x86-64-v3")
    output = (" ".join(line.split()) for line in tool(*command.split()).stdout.splitlines())
    for line in listing.splitlines():
        pattern = ".*".join(re.escape(part.strip()) for part in line.split("..."))
        assert any(re.fullmatch(pattern, each) for each in output), line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    def anchors(path):
        headings = re.findall(r"^#+ (.*)", path.read_text().lower(), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings}

    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text(), flags=re.DOTALL)
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page for page in PAGES[1:] if f"({page.relative_to(ROOT)})" not in readme] == []
