"""Compiling and running in a process that is interrupted, forks, or has limits."""

import itertools
import os
import resource
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest
import torch
from torch import nn
from torch._higher_order_ops import while_loop

import atenc
from harness import BIN, LLAVA, assert_same, export, strictly

pytestmark = pytest.mark.filterwarnings("ignore:.*fork")

ENDLESS, ENDING = torch.full((4,), torch.nan), torch.ones(4)


def halve(x):
    """Never ends for a NaN."""
    return while_loop(lambda x: ~(x.sum() < 1e-3), lambda x: (x * 0.5,), (x,))[0]


class Counting(nn.Module):
    """Counts its calls in two buffers, one written before its loop and one after."""

    def __init__(self):
        super().__init__()
        self.register_buffer("started", torch.zeros(1 << 16))
        self.register_buffer("ended", torch.zeros(1 << 16))

    def forward(self, x):
        self.started.add_(1)
        x.copy_(halve(x + 0))
        self.ended.add_(1)
        return torch.stack([*self.started.aminmax(), *self.ended.aminmax()])


@pytest.fixture(scope="module")
def counting():
    return torch.export.export(Counting(), (ENDING.clone(),))


@contextmanager
def ticking(handler):
    """Calls `handler` as that of a signal that arrives every 10 ms."""
    before = signal.signal(signal.SIGALRM, lambda *_: handler())
    signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)


@contextmanager
def interrupted():
    """Expects Ctrl-C to end the body. It is pressed once, when atenc's extension is under way."""
    ticks = itertools.count()

    def press():
        if next(ticks) == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), ticking(press):
        yield


def exit_code_of_child(work):
    if not (child := os.fork()):
        # A child that hangs is killed.
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(60)
        try:
            work()
            os._exit(0)
        finally:
            os._exit(1)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


@contextmanager
def repeating(work):
    """Another thread calls `work` again and again."""
    stop = threading.Event()

    def repeat():
        while not stop.is_set():
            work()

    with ThreadPoolExecutor(1) as pool:
        done = pool.submit(repeat)
        try:
            yield
        finally:
            stop.set()
        done.result()


@pytest.mark.parametrize("target", ["cpu", "cuda-emu", "hpu-sim"])
def test_interrupted_call_writes_nothing(counting, target):
    program = atenc.compile(counting, target)
    x = torch.tensor([torch.nan, 1, 2, 3])
    with interrupted():
        program(x)
    assert x[1:].tolist() == [1, 2, 3]
    assert program(ENDING.clone()).tolist() == [1, 1, 1, 1]


def test_interrupt_stops_a_loop_under_torch_compile():
    compiled = strictly(halve)
    compiled(ENDING)
    with interrupted():
        compiled(ENDLESS)
    assert_same(compiled(ENDING), halve(ENDING))


def test_interrupt_stops_a_compile(monkeypatch, tmp_path):
    monkeypatch.setenv("ATENC_CACHE_DIR", str(tmp_path))

    def kernels():
        return sum(path.is_file() for path in tmp_path.rglob("*"))

    def press():
        if kernels():
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise KeyboardInterrupt

    # One CPU, so that there are more kernels than threads to compile them.
    cpus = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cpus)])
    try:
        with pytest.raises(KeyboardInterrupt), ticking(press):
            atenc.compile(LLAVA)
    finally:
        os.sched_setaffinity(0, cpus)
    before = kernels()
    atenc.compile(LLAVA)
    assert before < kernels()


def test_handler_cannot_call_the_stateful_program_that_it_interrupts(counting):
    program = atenc.compile(counting)
    with (
        pytest.raises(ValueError, match="in the middle of another"),
        ticking(lambda: program(ENDING.clone())),
    ):
        program(ENDLESS.clone())


def test_child_forked_during_a_call_has_whole_state(counting):
    program = atenc.compile(counting)

    def child():
        assert len(set(program(ENDING.clone()).tolist())) == 1

    with repeating(lambda: program(torch.full((4,), 1e30))):
        assert [exit_code_of_child(child) for _ in range(10)] == [0] * 10


@pytest.mark.parametrize("target", ["cpu", "cuda-emu"])
def test_child_forked_during_a_compile(target, monkeypatch, tmp_path):
    monkeypatch.setenv("ATENC_CACHE_DIR", "/dev/null")
    path = tmp_path / "model.pt2"
    torch.export.save(export(lambda x: (x.softmax(0), x.sum(), x.cumsum(0)), ENDING), path)

    def work():
        assert atenc.compile(path, target)(ENDING)[1].item() == 4

    with repeating(work):
        for step in range(8):
            time.sleep(0.007 * step)
            assert exit_code_of_child(work) == 0


def test_child_forked_while_a_thread_traces():
    def work():
        torch.compiler.reset()
        assert strictly(torch.neg)(torch.ones(1)).item() == -1

    work()
    with repeating(work):
        assert [exit_code_of_child(work) for _ in range(3)] == [0] * 3


def test_too_little_memory_is_an_error_on_the_command_line(tmp_path):
    torch.export.save(export(lambda x: (x @ x).softmax(0), torch.ones(8, 8)), tmp_path / "m.pt2")
    command = [BIN / "atenc", "compile", tmp_path / "m.pt2", "-o", tmp_path / "m.atenc"]
    statuses = set()
    for mebibytes in range(200, 800, 20):
        done = subprocess.run(
            ["prlimit", f"--as={mebibytes << 20}", *command],
            capture_output=True,
            text=True,
            env=os.environ | {"ATENC_CACHE_DIR": "/dev/null"},
        )
        statuses.add(done.returncode)
        assert done.returncode != 1 or "out of memory" in done.stderr, done.stderr
    # The loader gives 127 if the libraries do not fit.
    assert statuses - {127} == {0, 1}


@pytest.mark.parametrize("target", ["cpu", "cuda-emu"])
def test_too_little_memory_is_a_memory_error(target, monkeypatch):
    monkeypatch.setenv("ATENC_CACHE_DIR", "/dev/null")
    exported = export(lambda x: (x @ x).softmax(0), torch.ones(8, 8))

    def child():
        used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        outcomes = set()
        for spare in (2, 8, 32, 56, 64, 128, 512):
            resource.setrlimit(resource.RLIMIT_AS, (used + (spare << 20), resource.RLIM_INFINITY))
            try:
                outcomes.add(type(atenc.compile(exported, target)))
            except MemoryError:
                outcomes.add(MemoryError)
        assert outcomes == {MemoryError, atenc.Program}

    assert exit_code_of_child(child) == 0


LIST_WORKERS = """
import os, pathlib, sys
given = os.sched_getaffinity(0)
import torch, atenc
x = torch.ones(512, 512)
atenc.load(sys.argv[1])(x)
tasks = pathlib.Path("/proc/self/task").iterdir()
workers = [int(task.name) for task in tasks if "atenc" in (task / "comm").read_text()]
assert len(os.sched_getaffinity(0)) == 1, "OpenMP has not bound the main thread"
assert [os.sched_getaffinity(worker) for worker in workers] == [given]
"""


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")
def test_workers_have_all_cpus_when_openmp_binds_the_caller(tmp_path):
    atenc.compile(export(lambda x: x @ x, torch.ones(512, 512))).save(tmp_path / "m.atenc")
    settings = {"OMP_PROC_BIND": "close", "OMP_PLACES": "threads", "OMP_NUM_THREADS": "2"}
    command = [sys.executable, "-c", LIST_WORKERS, tmp_path / "m.atenc"]
    subprocess.run(command, env=os.environ | settings, check=True)
