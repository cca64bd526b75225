"""`atenc inspect --graph`."""

import subprocess
from xml.etree import ElementTree

import pytest
import torch

from harness import BIN, LLAVA, export, tool


def labels_of(model, folder, *flags):
    """The lines of each node, as Graphviz has drawn them."""
    tool("atenc", "inspect", model, "--graph", folder / "graph.svg", *flags)
    groups = ElementTree.parse(folder / "graph.svg").iterfind(".//{*}g[@class='node']")
    return [[line.text for line in node.iterfind("{*}text")] for node in groups]


@pytest.fixture
def model(tmp_path):
    program = export(lambda x, w: (x @ w).relu().sin(), torch.ones(4, 8), torch.ones(8, 8))
    torch.export.save(program, tmp_path / "model.pt2")
    return tmp_path / "model.pt2"


def test_fused_ops_share_a_node(model, tmp_path):
    labels = ["\n".join(lines) for lines in labels_of(model, tmp_path)]
    assert {"args_0", "args_1", "output_0"} < set(labels)
    assert any(all(op in label for op in ("matmul", "relu", "sin")) for label in labels)


def test_transfers_show_only_for_a_device(tmp_path):
    # The HPU has no f64, so the middle runs on the host.
    program = export(lambda x: x.sin().double().exp().float().cos(), torch.ones(4))
    torch.export.save(program, model := tmp_path / "model.pt2")
    assert ["transfer to cpu"] in labels_of(model, tmp_path, "--target", "hpu-sim")
    assert "transfer" not in str(labels_of(model, tmp_path))


def test_names_stay_text(tmp_path):
    (model := tmp_path / "model.mlir").write_text(r"""
        !x = !aten.tensor<[2], f32, "cpu">
        func.func @main(%x: !x {aten.name = "\"] a -> b [image=\"x\" &lt;<b>\\N"}) -> !x {
          %y = aten.neg %x : !x
          return %y : !x
        }""")
    labels = labels_of(model, tmp_path)
    assert len(labels) == 3
    assert [r'"] a -> b [image="x" &lt;<b>\N'] in labels


def test_dot_needs_no_graphviz_and_a_picture_says_that_it_does(tmp_path):
    def draw(name):
        command = [BIN / "atenc", "inspect", LLAVA, "--graph", tmp_path / name]
        return subprocess.run(command, env={"PATH": ""}, capture_output=True, text=True)

    assert "needs Graphviz" in draw("graph.png").stderr
    assert draw("graph.dot").returncode == 0
    assert [path.read_text().split()[0] for path in tmp_path.iterdir()] == ["digraph"]
