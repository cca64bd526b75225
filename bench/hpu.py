"""The simulated HPU: its timing model against published rates, and full-size BERT in bf16.

Only the last table is timed. Every other figure is the model's, and the same on any machine.
"""

import argparse
import json
import re
import subprocess
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from safetensors.torch import load_file

from command_line import ROOT, TOOLS, peak_mib_of_run, run_milliseconds
from workloads.zoo import ZOO


class Product(NamedTuple):
    """An m x k by k x n product in bf16, and the rate that was measured for it on a Gaudi 2."""

    m: int
    k: int
    n: int
    tflops: float

    @property
    def microseconds(self) -> float:
        return 2 * self.m * self.k * self.n / self.tflops / 1e6


# docs/internals/hpu.md gives the sources.
CALIBRATION = [
    Product(4096, 4096, 4096, 408.2),
    Product(8192, 8192, 8192, 423.9),
    Product(16384, 1024, 8192, 417.9),
]
VALIDATION = [
    Product(16384, 8192, 1280, 395.4),
    Product(16384, 8192, 7168, 425.2),
    Product(16384, 3584, 8192, 422.9),
    Product(14336, 2048, 15360, 418.7),
    Product(16384, 16384, 16384, 379.8),
]

PRODUCT = """
!a = !aten.tensor<[{m}, {k}], bf16, "cpu">
!b = !aten.tensor<[{k}, {n}], bf16, "cpu">
!c = !aten.tensor<[{m}, {n}], bf16, "cpu">
func.func @main(%a: !a, %b: !b) -> !c {{
  %c = aten.matmul %a, %b : !a, !b
  return %c : !c
}}
"""


def atenc(*arguments: str | Path) -> str:
    return subprocess.check_output([TOOLS / "atenc", *arguments], text=True)


def estimate(model: Path, *flags: str | Path) -> float:
    """Microseconds on the device, without the transfers of inputs and outputs."""
    report = atenc("run", model, "--target=hpu-sim", "--estimate", *flags)
    return float(re.findall(r"estimated time: ([\d.]+) us", report)[0])


def errors_of(products: list[Product], machine: dict[str, Any], folder: Path) -> list[float]:
    """Each estimated time, as a share of the measured one, less 1."""
    model, description = folder / "product.mlir", folder / "machine.json"
    description.write_text(json.dumps(machine))
    errors = []
    for product in products:
        model.write_text(PRODUCT.format(**product._asdict()))
        errors.append(estimate(model, "--machine", description) / product.microseconds - 1)
    return errors


def fit(folder: Path) -> tuple[float, float]:
    """The launch time and the efficiency with the least squared error on `CALIBRATION`."""

    def errors(launch_microseconds: float, slowdown: float) -> Any:
        machine = {"launchSeconds": launch_microseconds / 1e6, "mme": {"efficiency": 1 / slowdown}}
        return np.array(errors_of(CALIBRATION, machine, folder))

    # While the matrix engine is the limit, times are linear in both.
    base = errors(0, 1)
    slopes = np.stack([errors(1, 1) - base, (errors(0, 1.01) - base) / 0.01], axis=1)
    launch, extra = np.linalg.lstsq(slopes, -base)[0]
    return launch / 1e6, 1 / (1 + extra)


def compare_products(folder: Path) -> None:
    default = json.loads((ROOT / "runtime/devices/hpu/gaudi2.json").read_text())
    launch, efficiency = fit(folder)
    print(f"launchSeconds: fitted {launch:.3g}, in use {default['launchSeconds']:.3g}")
    print(f"mme.efficiency: fitted {efficiency:.4f}, in use {default['mme']['efficiency']:.4f}")
    constant = sum(x.tflops**2 for x in CALIBRATION) / sum(x.tflops for x in CALIBRATION)

    print(f"\nerror in the time of a bf16 product; the constant rate is {constant:.1f} TFLOPS")
    print(f"{'':11}{'m x k x n':>22}{'TFLOPS':>8}{'model':>8}{'constant':>10}")
    for use, products in {"calibrate": CALIBRATION, "validate": VALIDATION}.items():
        for (m, k, n, tflops), error in zip(products, errors_of(products, {}, folder), strict=True):
            shape = f"{m} x {k} x {n}"
            print(f"{use:11}{shape:>22}{tflops:8.1f}{error:+8.1%}{tflops / constant - 1:+10.1%}")


def compare_schedules(model: Path) -> None:
    print("\nBERT in bf16: estimated microseconds, and how many times better than with neither")
    neither = estimate(model, "--disable-pass=hpu-place-in-sram,hpu-overlap")
    for name, microseconds in {
        "neither": neither,
        "overlap": estimate(model, "--disable-pass=hpu-place-in-sram"),
        "SRAM": estimate(model, "--disable-pass=hpu-overlap"),
        "SRAM and overlap": estimate(model),
    }.items():
        print(f"{name:18}{microseconds:8.1f}{neither / microseconds:7.2f}")


def compare_with_cpu(model: Path, expected: torch.Tensor, folder: Path) -> None:
    print("\nBERT in bf16 with data; the error is the largest against eager in f32")
    print(f"{'':10}{'ms':>10}{'peak MiB':>10}{'error':>8}")
    rows = []
    for target in ("cpu", "hpu-sim"):
        compiled, outputs = folder / "bert.atenc", folder / "outputs.safetensors"
        atenc("compile", model, "--target", target, "-o", compiled, "--keep-example-inputs")
        report = atenc("run", compiled, "--outputs", outputs, "--bench")
        error = (load_file(outputs)["output_0"] - expected).abs().max()
        rows.append(np.array([run_milliseconds(report), peak_mib_of_run(compiled)]))
        print(f"{target:10}{rows[-1][0]:10.1f}{rows[-1][1]:10.1f}{error:8.3f}", flush=True)
    times, memories = rows[1] / rows[0]
    print(f"{'ratio':10}{times:10.1f}{memories:10.2f}")


@torch.no_grad()
def main() -> None:
    parts = ["products", "schedules", "simulation"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    chosen = parser.parse_args().only

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if "products" in chosen:
            compare_products(folder)
        if chosen == ["products"]:
            return
        bert, model = ZOO["bert"]("full"), folder / "bert.pt2"
        expected = bert.module.bfloat16().float()(*bert.args)[0]
        torch.export.save(torch.export.export(bert.module.bfloat16(), bert.args), model)
        if "schedules" in chosen:
            compare_schedules(model)
        if "simulation" in chosen:
            compare_with_cpu(model, expected, folder)


if __name__ == "__main__":
    main()
