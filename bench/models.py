"""Runs the zoo beside PyTorch, ONNX Runtime, OpenVINO and IREE: latency, compile time and memory.

Results are saved after each model. A later run measures only what they lack.
"""

import argparse
import contextlib
import math
import os
import re
import tempfile
import warnings
from functools import partial
from importlib import metadata
from pathlib import Path

import torch
from torch.export import ExportedProgram
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

import clock
import command_line
from contest import report
from contest.contenders import CONTENDERS, PRECISIONS, Job
from contest.processes import Child, become_worker
from contest.report import NOT_INSTALLED, Entry, Results
from contest.worker import as_list
from workloads.applications import MODELS
from workloads.zoo import Workload

PAGE = command_line.ROOT / "docs" / "performance.md"
BEGIN, END = "<!-- bench/models.py --docs writes from here -->\n", "<!-- to here -->\n"


def gflop_of(workload: Workload) -> float:
    """Of matmuls, convolutions and attention, which the counter sees only as plain matmuls."""
    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        workload.module(*workload.args)
    return float(counter.get_total_flops()) / 1e9


def note_failure(entry: Entry, failure: RuntimeError) -> None:
    """Keeps the first line that tells of the error, without colours or the paths of files."""
    print(f"{entry.contender} failed on {entry.model}: {str(failure)[:2000]}")
    lines = re.sub(r"\x1b\[[\d;]*m|`|(?<![\w.])/\S*/", "", str(failure)).strip().splitlines()
    entry.problem = next((line for line in lines if "error: " in line), lines[0])[:120]


def enter(entry: Entry, job: Job, program: ExportedProgram, timeout: float, worker: Child) -> None:
    """Compiles the model, and has `worker` load it and check it."""
    contender = CONTENDERS[entry.contender]
    compiler = Child(lambda parent: parent.send(contender.compile(job, program)), timeout)
    with contextlib.closing(compiler):
        ahead_of_time = compiler.answer()
    on_loading, entry.peak_mib = worker.ask((entry.contender, job))
    entry.compile_seconds = ahead_of_time + on_loading


def play_round(entry: Entry, worker: Child) -> float:
    if not entry.problem:
        try:
            return float(worker.ask(True))
        except RuntimeError as failure:
            note_failure(entry, failure)
    return math.inf


@torch.no_grad()
def measure(job: Job, names: list[str], timeout: float) -> list[Entry]:
    workload = MODELS[job.model](job.size)
    job.save("inputs", workload.args)
    job.save("expected", as_list(workload.module(*workload.args)))
    gflop = gflop_of(workload)
    program = torch.export.export(workload.module, workload.args)

    entries = {name: Entry(job.model, name, gflop) for name in names}
    with contextlib.ExitStack() as workers:
        rounds = {}
        for name, entry in entries.items():
            if not all(map(version_of, CONTENDERS[name].packages)):
                entry.problem = NOT_INSTALLED
                continue
            print(f"{job.model}: {name}", flush=True)
            worker = workers.enter_context(contextlib.closing(Child(become_worker, timeout)))
            try:
                enter(entry, job, program, timeout, worker)
                rounds[name] = partial(play_round, entry, worker)
            except RuntimeError as failure:
                note_failure(entry, failure)
                worker.close()
        for name, milliseconds in clock.alternate(rounds).items():
            entries[name].milliseconds = 0.0 if entries[name].problem else milliseconds
    return list(entries.values())


def version_of(package: str) -> str | None:
    with contextlib.suppress(metadata.PackageNotFoundError):
        return metadata.version(package)
    return None


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--only", nargs="+", choices=MODELS, default=list(MODELS), metavar="MODEL")
    add("--contenders", nargs="+", choices=CONTENDERS, default=list(CONTENDERS))
    add("--size", choices=["tiny", "full"], default="full")
    add("--precision", choices=PRECISIONS, default="f32", help="for the contenders that have it")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)))
    add("--timeout", type=float, default=300, help="seconds for one compile or one round")
    add("--output", type=Path, default=command_line.ROOT / "build" / "bench", metavar="FOLDER")
    add("--again", action="store_true", help="measure what has been measured too")
    add("--docs", action="store_true", help="put the tables and the chart in docs/")
    args = parser.parse_args()
    if args.docs and args.precision != "f32":
        parser.error("--docs writes the tables of f32")
    args.contenders = [x for x in args.contenders if args.precision in CONTENDERS[x].precisions]
    if args.precision != "f32":
        args.output /= args.precision
    return args


def main() -> None:
    args = parse_arguments()
    warnings.simplefilter("ignore")
    # OpenMP's threads would not survive a fork.
    torch.set_num_threads(1)

    cpu = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    vectors = torch.backends.cpu.get_cpu_capability()
    setting = f"{cpu} ({vectors}), {args.threads} threads, {args.size} sizes"
    saved = args.output / "models.json"
    results = Results.load(saved) if saved.exists() else Results(setting)
    if results.setting != setting:
        raise SystemExit(f"error: {saved} is of another setting; give another --output")
    args.output.mkdir(parents=True, exist_ok=True)

    for model in args.only:
        names = [
            name
            for name in args.contenders
            if args.again or not (old := results.find(model, name)) or old.problem == NOT_INSTALLED
        ]
        if not names:
            continue
        results.peak_gflops = max(results.peak_gflops, command_line.peak_gflops(args.threads))
        with tempfile.TemporaryDirectory() as folder:
            job = Job(model, args.size, args.precision, args.threads, Path(folder))
            results.add(measure(job, names, args.timeout))
        for package in ["torch", *(each for name in names for each in CONTENDERS[name].packages)]:
            if version := version_of(package):
                results.versions[package] = version
        results.save(saved)

    text, chart = report.markdown(results), report.chart(results)
    print(text)
    (args.output / "models.md").write_text(text)
    (args.output / report.CHART).write_text(chart)
    if args.docs:
        page = PAGE.read_text()
        PAGE.write_text(page[: page.index(BEGIN)] + BEGIN + text + page[page.index(END) :])
        PAGE.with_name(report.CHART).write_text(chart)


if __name__ == "__main__":
    main()
