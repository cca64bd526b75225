"""The process in which one contender runs one model."""

import ctypes
import gc
import re
import sys
import warnings
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np

import clock
from contest.contenders import CONTENDERS, Job


def as_list(outputs: Any) -> list[Any]:
    return list(outputs) if isinstance(outputs, tuple | list) else [outputs]


def mib(field: str) -> float:
    return int(re.findall(field + r":\s+(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def forget_peak() -> None:
    """Gives back what compiling and loading have freed, and starts the peak from what is left."""
    gc.collect()
    ctypes.CDLL("libc.so.6").malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")


def is_close(output: Any, expected: Any, precision: str) -> bool:
    if precision == "f32":
        return np.allclose(output, expected, 1e-3, 1e-3)
    most_error = {"bf16": 0.02, "int8": 0.15}[precision]
    return bool(np.linalg.norm(output - expected) < most_error * np.linalg.norm(expected))


def serve(parent: Connection) -> None:
    """Answers with the seconds spent compiling and the peak memory, and then with each round."""
    name, job = parent.recv()
    assert isinstance(job, Job)
    contender = CONTENDERS[name]
    contender.start(job)
    forget_peak()
    before = mib("VmRSS")
    call, seconds = contender.load(job)
    forget_peak()
    call()
    call()
    peak = mib("VmHWM") - before

    outputs = [np.asarray(output) for output in as_list(call())]
    for output, expected in zip(outputs, job.load("expected"), strict=True):
        if output.shape != expected.shape or not is_close(output, expected, job.precision):
            error = np.abs(output.ravel() - expected.ravel()).max()
            raise ValueError(f"differs from eager by up to {error:.2g}")
    clock.keep_freed_memory()
    parent.send((seconds, peak))
    while parent.recv():
        parent.send(clock.one_round(call))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    connection = Connection(int(sys.argv[1]))
    try:
        serve(connection)
    except EOFError:
        pass
    except Exception as failure:
        connection.send(RuntimeError(f"{type(failure).__name__}: {failure}"))
