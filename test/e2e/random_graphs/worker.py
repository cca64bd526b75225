"""Checks graphs in another process, so that a crash or an endless loop is just a failure."""

import faulthandler
import multiprocessing
import re
import signal
from dataclasses import dataclass, field

import torch

from random_graphs.oracle import IllPosedError
from random_graphs.product import compare

CPU_SECONDS_PER_GRAPH = 60


@dataclass
class Verdict:
    fault: str = ""
    # Why the graph says nothing about atenc.
    ill_posed: str = ""
    counts: dict = field(default_factory=dict)

    @property
    def kind(self):
        """What stays the same while a failure shrinks."""
        if self.fault.startswith(("AssertionError: input", "AssertionError: output")):
            return "wrong result"
        return " ".join(re.findall(r"[A-Za-z]+", self.fault)[:4])


def serve(connection):
    torch.set_num_threads(1)
    faulthandler.disable()
    while True:
        graph = connection.recv()
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS_PER_GRAPH)
        try:
            verdict = Verdict(counts=compare(graph))
        except IllPosedError as reason:
            verdict = Verdict(ill_posed=str(reason))
        except Exception as error:
            verdict = Verdict(fault=f"{type(error).__name__}: {error}")
        connection.send(verdict)


class Worker:
    def __init__(self):
        self._process = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self._process:
            self._process.kill()
            self._process.join()

    def judge(self, graph):
        if not self._process:
            context = multiprocessing.get_context("fork")
            self._connection, theirs = context.Pipe()
            self._process = context.Process(target=serve, args=(theirs,), daemon=True)
            self._process.start()
            theirs.close()
        self._connection.send(graph)
        try:
            return self._connection.recv()
        except EOFError:
            self._process.join()
            status, self._process = self._process.exitcode, None
            return Verdict(fault=f"crash: {signal.strsignal(-status) if status < 0 else status}")
