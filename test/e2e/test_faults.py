"""Whatever stops a write, the earlier file stays whole and no other is left."""

import os
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
import torch

from harness import BIN, LLAVA, export

EARLIER = b"the earlier file"

each_writer = pytest.mark.parametrize(
    "words", [("compile", "-o"), ("import", "-o"), ("run", "--outputs")], ids=lambda x: x[0]
)


@pytest.fixture
def output(tmp_path):
    (folder := tmp_path / "out").mkdir()
    (path := folder / "result.mlir").write_bytes(EARLIER)
    return path


def assert_untouched(output):
    assert {path: path.read_bytes() for path in output.parent.iterdir()} == {output: EARLIER}


@each_writer
def test_full_disk(words, output, tmp_path):
    namespace = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*namespace, "true"]).returncode:
        pytest.skip("needs a mount namespace")
    (disk := tmp_path / "disk").mkdir()
    script = """mount -t tmpfs -o size=4k none disk && cp out/* disk && "$@"; status=$?
                cp -a disk/. out && exit $status"""
    command = [BIN / "atenc", words[0], LLAVA, words[1], disk / output.name]
    done = subprocess.run(
        [*namespace, "sh", "-c", script, "-", *command], cwd=tmp_path, capture_output=True
    )
    assert done.returncode == 1
    assert b"no space left on device" in done.stderr
    assert_untouched(output)


@each_writer
def test_killed_by_the_limit_on_a_files_size(words, output, monkeypatch):
    monkeypatch.setenv("ATENC_CACHE_DIR", "/dev/null")
    done = subprocess.run(
        [BIN / "atenc", words[0], LLAVA, words[1], output],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)),
        capture_output=True,
    )
    assert done.returncode != 0
    assert_untouched(output)


def stop_in_mid_write(process, folder):
    """Steps the process on until a file that it has open in `folder` is partly written."""
    while True:
        process.send_signal(signal.SIGSTOP)
        _, status = os.waitpid(process.pid, os.WUNTRACED)
        assert os.WIFSTOPPED(status), "it ended before it was seen to write"
        for link in Path(f"/proc/{process.pid}/fd").iterdir():
            if link.readlink().parent == folder and 0 < link.stat().st_size < 100 << 20:
                return
        process.send_signal(signal.SIGCONT)
        signal.sigtimedwait([], 0.001)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_signal_during_a_write(number, output, tmp_path):
    program = export(lambda x: [x.expand(1 << 18) + i for i in range(200)], torch.ones(1))
    torch.export.save(program, tmp_path / "wide.pt2")
    process = subprocess.Popen(
        [BIN / "atenc", "run", tmp_path / "wide.pt2", "--outputs", output],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    stop_in_mid_write(process, output.parent)
    process.send_signal(number)
    process.send_signal(signal.SIGCONT)
    assert process.wait() == -number
    assert_untouched(output)
