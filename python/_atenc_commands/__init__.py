"""Starts the programs that the wheel holds. Importing `atenc` for that would import PyTorch."""

import os
import signal
import sys
from functools import partial
from pathlib import Path
from typing import NoReturn


def _become(name: str) -> NoReturn:
    # Python ignores these, and the program would inherit that.
    for number in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    program = Path(__file__).parents[1] / "atenc/bin" / name
    os.execv(program, [str(program), *sys.argv[1:]])


atenc = partial(_become, "atenc")
atenc_opt = partial(_become, "atenc-opt")
atenc_run = partial(_become, "atenc-run")
