"""Keeps the contenders in processes of their own, where a crash or a hang ends only one."""

import contextlib
import multiprocessing
import os
import signal
import sys
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NoReturn


class Child:
    """A fork of this process that runs `body`. Methods raise `RuntimeError` if it fails."""

    def __init__(self, body: Callable[[Connection], None], timeout: float) -> None:
        def lead_a_group(parent: Connection) -> None:
            os.setpgid(0, 0)
            self._connection.close()
            try:
                body(parent)
            except Exception as failure:
                parent.send(RuntimeError(f"{type(failure).__name__}: {failure}"))

        self._timeout = timeout
        self._connection, other_end = multiprocessing.Pipe()
        self._process = multiprocessing.get_context("fork").Process(
            target=lead_a_group, args=(other_end,)
        )
        self._process.start()
        other_end.close()

    def ask(self, request: Any) -> Any:
        with contextlib.suppress(OSError):
            self._connection.send(request)
        return self.answer()

    def answer(self) -> Any:
        if not self._connection.poll(self._timeout):
            raise RuntimeError(f"took more than {self._timeout:.0f} s")
        try:
            answer = self._connection.recv()
        except (EOFError, OSError):
            self._process.join()
            raise RuntimeError(f"ended with status {self._process.exitcode}") from None
        if isinstance(answer, RuntimeError):
            raise answer
        return answer

    def close(self) -> None:
        """Ends the compilers that it started too."""
        assert self._process.pid
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.kill()
        self._process.join()
        self._connection.close()


def become_worker(parent: Connection) -> NoReturn:
    """Starts afresh as worker.py, with none of this process's memory."""
    os.set_inheritable(parent.fileno(), True)
    paths = [str(Path(__file__).parent.parent), *filter(None, [os.environ.get("PYTHONPATH")])]
    os.environ["PYTHONPATH"] = os.pathsep.join(paths)
    os.execv(sys.executable, [sys.executable, "-m", "contest.worker", str(parent.fileno())])
