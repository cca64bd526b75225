"""What the tools tell a person."""

import contextlib
import fcntl
import os
import subprocess
import termios

import pytest

from harness import BIN, LLAVA, tool


def on_terminal(kind, *args):
    """What `atenc` writes to a terminal of which it is the foreground job."""
    ours, theirs = os.openpty()
    with subprocess.Popen(
        [BIN / "atenc", *args],
        stderr=theirs,
        env=os.environ | {"TERM": kind},
        start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(2, termios.TIOCSCTTY, 0),
    ):
        os.close(theirs)
        shown = b""
        # Reading fails once the other end is closed.
        with contextlib.suppress(OSError):
            while part := os.read(ours, 4096):
                shown += part
    os.close(ours)
    return shown.decode()


def test_progress_shows_on_a_terminal_alone_and_is_erased(tmp_path):
    words = "compile", LLAVA, "-o", tmp_path / "m.atenc"
    shown = on_terminal("xterm", *words)
    assert shown.index("reading...") < shown.index("compiling...") < shown.index("writing...")
    assert shown.endswith("\r\x1b[K")
    assert on_terminal("dumb", *words) == tool("atenc", *words).stderr == ""


def test_error_starts_on_a_clean_line(tmp_path):
    assert "\r\x1b[Kerror:" in on_terminal("xterm", "run", LLAVA, "--cpu", "z80")


@pytest.mark.parametrize("command", ["", "run", "compile", "import", "inspect"])
def test_help_has_examples(command):
    assert f"examples:\n  atenc {command}" in tool("atenc", *command.split(), "--help").stdout


@pytest.mark.parametrize(
    ("words", "meant"),
    [
        (["compiel", LLAVA], "compile"),
        (["run", LLAVA, "--thread", "1"], "--threads"),
        (["run", LLAVA, "--target", "hpu_sim"], "hpu-sim"),
    ],
)
def test_mistyped_word_gets_a_suggestion(words, meant):
    assert f"did you mean '{meant}'" in tool("atenc", *words, status=2).stderr
