"""How each contender compiles a model and runs it. Each imports only what it needs."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

import command_line

if TYPE_CHECKING:
    from torch.export import ExportedProgram

# ONNX Runtime would report its use to Microsoft. It reads this on import, which exporting does too.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# OpenVINO and NNCF would report theirs to Intel, and do without that module if it fails to import.
os.environ["NNCF_CI"] = "1"
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

PRECISIONS = ("f32", "bf16", "int8")

Call = Callable[[], Any]


@dataclass(frozen=True)
class Job:
    """One model of the zoo, and the folder that holds what is made from it."""

    model: str
    size: str
    precision: str
    threads: int
    folder: Path

    def save(self, name: str, arrays: Sequence[Any]) -> None:
        np.savez(self.folder / name, *arrays)

    def load(self, name: str) -> list[Any]:
        return list(np.load(self.folder / f"{name}.npz").values())


class Contender:
    title: str
    packages: tuple[str, ...] = ()
    """The optional ones that it needs."""
    precisions: tuple[str, ...] = ("f32",)

    def compile(self, job: Job, program: ExportedProgram) -> float:
        """Writes what `load` reads, in another process, and returns the seconds that it took."""
        return 0.0

    def start(self, job: Job) -> None:
        """Imports its libraries, which count towards neither time nor memory."""

    def load(self, job: Job) -> tuple[Call, float]:
        """A call of the model on the job's inputs, and the seconds spent compiling for it."""
        raise NotImplementedError


def _start_torch(job: Job) -> None:
    import torch

    torch.set_num_threads(job.threads)
    torch.set_grad_enabled(False)


class Eager(Contender):
    title = "Eager"

    def start(self, job: Job) -> None:
        from workloads.applications import MODELS

        _start_torch(job)
        # transformers imports a model's code on first use.
        MODELS[job.model]("tiny")

    def load(self, job: Job) -> tuple[Call, float]:
        from workloads.applications import MODELS

        workload = MODELS[job.model](job.size)
        return lambda: workload.module(*workload.args), 0.0


class Inductor(Eager):
    title = "Inductor"

    def start(self, job: Job) -> None:
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(job.folder / "inductor")
        import torch._inductor.config

        import timing

        super().start(job)
        timing.require_vectorised_inductor()
        torch._inductor.config.freezing = True

    def load(self, job: Job) -> tuple[Call, float]:
        import torch

        from workloads.applications import MODELS

        workload = MODELS[job.model](job.size)
        start = time.perf_counter()
        compiled = torch.compile(workload.module)
        compiled(*workload.args)
        return lambda: compiled(*workload.args), time.perf_counter() - start


class OnnxRuntime(Contender):
    title = "ONNX Runtime"
    packages = ("onnxruntime", "onnxscript")
    precisions = ("f32", "int8")

    def compile(self, job: Job, program: ExportedProgram) -> float:
        from contest import recipes

        start = time.perf_counter()
        recipes.export_to_onnx(program, job.folder / "model.onnx")
        if job.precision == "int8":
            recipes.quantize_for_onnxruntime(job.folder / "model.onnx")
        return time.perf_counter() - start

    def start(self, job: Job) -> None:
        import onnxruntime  # noqa: F401

    def load(self, job: Job) -> tuple[Call, float]:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = job.threads
        start = time.perf_counter()
        session = onnxruntime.InferenceSession(
            job.folder / "model.onnx", options, ["CPUExecutionProvider"]
        )
        seconds = time.perf_counter() - start
        names = [each.name for each in session.get_inputs()]
        inputs = dict(zip(names, job.load("inputs"), strict=True))
        return lambda: session.run(None, inputs), seconds


class OpenVino(Contender):
    title = "OpenVINO"
    packages = ("openvino", "nncf", "onnxscript")
    precisions = PRECISIONS

    def compile(self, job: Job, program: ExportedProgram) -> float:
        import openvino

        from contest import recipes

        start = time.perf_counter()
        recipes.export_to_onnx(program, job.folder / "openvino.onnx")
        model = openvino.Core().read_model(job.folder / "openvino.onnx")
        if job.precision == "int8":
            model = recipes.quantize_for_openvino(model, job.load("inputs"))
        openvino.save_model(model, job.folder / "model.xml", compress_to_fp16=False)
        return time.perf_counter() - start

    def start(self, job: Job) -> None:
        import openvino  # noqa: F401

    def load(self, job: Job) -> tuple[Call, float]:
        import openvino

        config = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": job.threads}
        # Its default is bf16, where the processor has that.
        if job.precision == "f32":
            config["INFERENCE_PRECISION_HINT"] = "f32"
        start = time.perf_counter()
        compiled = openvino.Core().compile_model(job.folder / "model.xml", "CPU", config)
        seconds = time.perf_counter() - start
        infer, inputs = compiled.create_infer_request().infer, job.load("inputs")
        return lambda: infer(inputs, share_inputs=True, share_outputs=True).to_tuple(), seconds


def _batch_norm(x: Any, weight: Any, bias: Any, mean: Any, var: Any, _: float, eps: float) -> Any:
    channels = (-1, *[1] * (x.dim() - 2))
    scale = weight * (var + eps).rsqrt()
    nothing = x.new_zeros(0)
    return x * scale.view(channels) + (bias - mean * scale).view(channels), nothing, nothing


class Iree(Contender):
    title = "IREE"
    packages = ("iree-base-compiler", "iree-base-runtime", "iree-turbine")
    flags = (
        "--iree-llvmcpu-target-cpu=host",
        "--iree-opt-level=O3",
        "--iree-opt-data-tiling",
        "--iree-llvmcpu-stack-allocation-limit=1048576",
    )

    def compile(self, job: Job, program: ExportedProgram) -> float:
        import iree.compiler
        import torch
        from iree.turbine import aot

        start = time.perf_counter()
        # It takes neither a default export nor Core ATen's batch norm.
        table = torch.export.default_decompositions()
        table[torch.ops.aten._native_batch_norm_legit_no_training.default] = _batch_norm
        aot.export(program.run_decompositions(table)).save_mlir(job.folder / "model.mlirbc")
        iree.compiler.compile_file(
            str(job.folder / "model.mlirbc"),
            output_file=str(job.folder / "model.vmfb"),
            target_backends=["llvm-cpu"],
            extra_args=list(self.flags),
        )
        return time.perf_counter() - start

    def start(self, job: Job) -> None:
        import iree.runtime

        iree.runtime.flags.parse_flags(
            f"--task_topology_max_group_count={job.threads}", "--task_worker_stack_size=4194304"
        )

    def load(self, job: Job) -> tuple[Call, float]:
        import iree.runtime

        config = iree.runtime.Config("local-task")
        module = iree.runtime.VmModule.mmap(config.vm_instance, str(job.folder / "model.vmfb"))
        main = iree.runtime.load_vm_module(module, config).main
        inputs = [iree.runtime.asdevicearray(config.device, each) for each in job.load("inputs")]
        return lambda: main(*inputs), 0.0


class Atenc(Contender):
    title = "atenc"
    precisions = PRECISIONS

    def compile(self, job: Job, program: ExportedProgram) -> float:
        import torch

        from contest import recipes
        from workloads.applications import MODELS

        if job.precision == "int8":
            program = recipes.quantize_with_torchao(MODELS[job.model](job.size))
        torch.export.save(program, source := job.folder / "model.pt2")
        flags = [] if job.precision == "f32" else ["--matmul-precision=medium"]
        return command_line.compile_seconds(source, job.folder / "model.atenc", flags)

    def start(self, job: Job) -> None:
        import atenc  # noqa: F401

        _start_torch(job)

    def load(self, job: Job) -> tuple[Call, float]:
        import torch

        import atenc

        program = atenc.load(job.folder / "model.atenc", map=True)
        inputs = [torch.from_numpy(each) for each in job.load("inputs")]
        return lambda: program(*inputs), 0.0


CONTENDERS: dict[str, Contender] = {
    "eager": Eager(),
    "inductor": Inductor(),
    "onnxruntime": OnnxRuntime(),
    "openvino": OpenVino(),
    "iree": Iree(),
    "atenc": Atenc(),
}
