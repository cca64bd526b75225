"""Entries, sessions and their state."""

import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F
from safetensors.torch import load_file, save_file
from torch import nn

import atenc
from harness import assert_same, error_of, needs_toolkit, tool

TARGETS = ["cpu", "hpu-sim", pytest.param("cuda-emu", marks=needs_toolkit)]


class Notebook(nn.Module):
    def __init__(self, rows=64, blank=0.0):
        super().__init__()
        self.pen = nn.Linear(32, 32)
        self.register_buffer("lines", torch.full((rows, 32), blank))
        self.register_buffer("count", torch.tensor([0]))

    def write(self, x):
        self.lines.index_copy_(0, self.count, self.pen(x) * torch.tensor([2.0]))
        self.count.add_(1)
        return self.lines.sum(0)

    def read(self, row):
        return self.pen(self.lines)[row] + torch.tensor([5.0])

    def write_and_read(self, x, row):
        self.write(x)
        self.lines[1] += 1
        return self.read(row)


class Method(nn.Module):
    def __init__(self, book, fn):
        super().__init__()
        self.book, self.fn = book, fn

    def forward(self, *args):
        return self.fn(self.book, *args)


def exported(book, fn, *args):
    return torch.export.export(Method(book, fn), args)


X, ROW = torch.linspace(-1, 1, 32)[None], torch.tensor([0])


def entries(book):
    return {"write": exported(book, Notebook.write, X), "read": exported(book, Notebook.read, ROW)}


@pytest.fixture(autouse=True)
def no_grad():
    with torch.no_grad():
        yield


@pytest.mark.parametrize("target", TARGETS)
def test_life_of_a_session(target, tmp_path):
    book = Notebook(blank=0.5)
    atenc.compile(entries(book), target).save(tmp_path / "m.atenc")
    program = atenc.load(tmp_path / "m.atenc")
    assert program.entries == ["write", "read"]
    session, blank = program.session(), book.read(ROW)

    assert_same(session["write"](X), book.write(X))
    assert_same(session["read"](ROW), book.read(ROW))
    assert_same([program["read"](ROW), program.session()["read"](ROW)], [blank, blank])

    twin, state = session.fork(), session.state_dict()
    assert_same(state, {"book.count": book.count, "book.lines": book.lines})
    restored = program.session()
    restored.load_state_dict(state | {"book.lines": state["book.lines"].T.contiguous().T})
    expected = book.write(-X)
    assert_same([each["write"](-X) for each in (session, twin, restored)], [expected] * 3)
    assert state["book.count"] == 1

    session.reset()
    assert_same([session["read"](ROW), twin["read"](ROW)], [blank, book.read(ROW)])


@pytest.mark.parametrize("target", TARGETS)
def test_failed_call_changes_nothing(target):
    book = Notebook()
    session = atenc.compile(exported(book, Notebook.write_and_read, X, ROW), target).session()
    for _ in range(2):
        assert_same(session(X, ROW), book.write_and_read(X, ROW))
        before = session.state_dict()
        with pytest.raises(RuntimeError, match="index 64 is out of bounds"):
            session(3 * X, ROW + 64)
        assert_same(session.state_dict(), before, rtol=0, atol=0)


def test_interrupted_call_changes_nothing():
    def write_and_spin(book, x, turns):
        total = book.write(x)
        start = torch.tensor(0), total
        return torch.while_loop(lambda i, _: i < turns, lambda i, y: (i + 1, y.sin()), start)[1]

    session = atenc.compile(exported(Notebook(), write_and_spin, X, torch.tensor(2))).session()
    before = session.state_dict()
    handler = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.2)
            session(X, torch.tensor(2**60))
    finally:
        signal.signal(signal.SIGALRM, handler)
    assert_same(session.state_dict(), before, rtol=0, atol=0)


def test_sessions_on_many_threads_do_not_mix():
    program = atenc.compile(entries(Notebook()))

    def converse(scale):
        session = program.session()
        return [session["write"](X * scale) for _ in range(20)]

    with ThreadPoolExecutor(8) as pool:
        assert_same([*pool.map(converse, range(16))], [*map(converse, range(16))], rtol=0, atol=0)


@pytest.mark.parametrize("blank", [0.0, -1.0])
def test_session_costs_what_it_writes(blank):
    def private_bytes():
        return int(Path("/proc/self/status").read_text().split("RssAnon:")[1].split()[0]) << 10

    def write(book, x):
        return book.lines.index_copy_(0, book.count, x)[0] + 1

    book = Notebook(rows=1 << 17, blank=blank)
    program = atenc.compile(exported(book, write, X))
    before, sessions = private_bytes(), [program.session() for _ in range(8)]
    for session in [*sessions]:
        assert_same(session(X), X[0] + 1)
        sessions.append(session.fork())
    assert private_bytes() - before < book.lines.nbytes / 4


def test_wrong_entries_and_states_are_named():
    session = atenc.compile(entries(Notebook())).session()
    with pytest.raises(KeyError, match="no entry 'reed'; it has write, read"):
        session["reed"]
    with pytest.raises(TypeError, match="expects an entry"):
        session(X)

    session["write"](X)
    state = session.state_dict()
    for wrong, message in [
        ({"book.lines": state["book.lines"]}, "lacks 'book.count'"),
        (state | {"other": X}, "has 'other', which the model never writes to"),
        (state | {"book.lines": X}, r"'book.lines' is f32\[1, 32\] in this one and f32\[64, 32\]"),
    ]:
        with pytest.raises(ValueError, match=f"expects a state of this model, but .*{message}"):
            session.load_state_dict(wrong)
    assert_same(session.state_dict(), state)


def test_entries_must_agree_on_what_they_share():
    book, other = Notebook(), Notebook(rows=8)
    write = exported(book, Notebook.write, X)
    with pytest.raises(ValueError, match=r"'a' and 'b' share 'book.pen.weight' .* values differ"):
        atenc.compile({"a": write, "b": exported(Notebook(), Notebook.read, ROW)})
    other.pen = book.pen
    with pytest.raises(ValueError, match=r"'book.lines' by its name, but it is f32\[64, 32\]"):
        atenc.compile({"a": write, "b": exported(other, Notebook.read, ROW)})
    renamed = exported(nn.Sequential(book), lambda x, row: x[0].lines[row], ROW)
    with pytest.raises(ValueError, match=r"writes to 'book.lines', and another has that memory as"):
        atenc.compile({"a": write, "b": renamed})
    book.extras = [torch.zeros(2)]
    unnamed = exported(book, lambda book, x: book.extras[0].add_(x) + 1, ROW)
    with pytest.raises(ValueError, match="give it one with register_buffer"):
        atenc.compile({"a": unnamed, "b": unnamed})
    with pytest.raises(ValueError, match="at least one entry"):
        atenc.compile({})


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_tied_weight_is_stored_once_and_zeros_not_at_all(dtype, tmp_path):
    book = Notebook(rows=1 << 15)
    book.table = nn.Embedding(10_001, 96, dtype=dtype)
    book.head = nn.Linear(96, 10_001, bias=False)
    book.head.weight = book.table.weight
    ids, hidden = torch.tensor([0, 7, 8, 17, 10_000]), torch.randn(3, 96, dtype=dtype)
    program = atenc.compile(
        {
            "embed": exported(book, lambda book, ids: book.table(ids), ids),
            "score": exported(book, lambda book, x: book.head(x), hidden),
            "write": exported(book, Notebook.write, X),
        }
    )
    assert program["embed"](ids).equal(book.table(ids))
    assert_same(program["score"](hidden), book.head(hidden), rtol=1e-2, atol=1e-3)
    program.save(tmp_path / "m.atenc")
    assert (tmp_path / "m.atenc").stat().st_size < 1.05 * book.table.weight.nbytes


def test_command_line_carries_state_and_seed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    book = Notebook()
    draw = exported(book, lambda _, x: F.dropout(x), X)
    for name, program in {**entries(book), "draw": draw}.items():
        torch.export.save(program, f"{name}.pt2")
    tool("atenc", "compile", "write=write.pt2", "read=read.pt2", "draw=draw.pt2", "-o", "m.atenc")
    session = atenc.load("m.atenc").session(seed=7)

    def run(entry, x, *flags, status=0):
        save_file({"args_0": x}, "in.safetensors")
        files = "--state", "s.safetensors", "--inputs", "in.safetensors", "--outputs", "out"
        return tool("atenc-run", "m.atenc", "--entry", entry, *files, *flags, status=status)

    calls = [("draw", X, "--seed=7"), ("write", X, "--bench"), ("draw", X), ("draw", X, "--seed=7")]
    for entry, x, *flags in [*calls, ("read", ROW)]:
        run(entry, x, *flags)
        assert_same(load_file("out")["output_0"], session[entry](x))
    assert_same(
        *([x[k] for k in sorted(x)] for x in (load_file("s.safetensors"), session.state_dict()))
    )

    kept = Path("s.safetensors").stat().st_ino
    assert "out of bounds" in run("read", ROW + 99, status=1).stderr
    assert "did you mean 'read'" in run("reed", ROW, status=2).stderr
    assert Path("s.safetensors").stat().st_ino == kept
    assert (
        "expects --entry with one of write, read" in tool("atenc-run", "m.atenc", status=2).stderr
    )
    assert (
        "would overwrite"
        in tool("atenc", "compile", "a=read.pt2", "b=draw.pt2", "-o", "draw.pt2", status=2).stderr
    )
    assert "two entries are named 'a'" in error_of("compile", "a=read.pt2", "a=draw.pt2", "-o", "x")
    save_file({"other": X}, "s.safetensors")
    assert "s.safetensors: expects a state of this model" in run("read", ROW, status=1).stderr


def test_files_share_a_buffer_that_the_graph_reaches_through_a_list(tmp_path):
    book = Notebook()
    book.register_buffer("count", book.count, persistent=False)
    book.counters = [book.count]
    for name, step in {"one": 1, "ten": 10}.items():
        program = exported(book, lambda book, x, step=step: book.counters[0].add_(step) + x, ROW)
        book.count.zero_()  # Tracing writes to a tensor that it reaches through a list.
        torch.export.save(program, tmp_path / f"{name}.pt2")
    files = (f"{name}={tmp_path / name}.pt2" for name in ("one", "ten"))
    tool("atenc", "compile", *files, "-o", tmp_path / "m.atenc")
    session = atenc.load(tmp_path / "m.atenc").session()
    assert [session[name](ROW).item() for name in ("one", "ten", "one")] == [1, 11, 12]
