"""How atenc scales: with dynamic sizes, threads and layers, in memory, and from a cold process."""

import argparse
import tempfile
import warnings
from functools import partial
from pathlib import Path

import torch
import transformers

import atenc
import clock
import command_line
import timing
from workloads import zoo

FEW_LAYERS, MANY_LAYERS = 8, 80


def export(workload: zoo.Workload, path: Path, dynamic: bool = False) -> Path:
    shapes = workload.dynamic_shapes if dynamic else None
    program = torch.export.export(workload.module, workload.args, dynamic_shapes=shapes)
    torch.export.save(program, path)
    return path


def print_ratio(what: str, first: float, second: float, unit: str) -> None:
    print(f"{what}: {first:.2f} {unit} / {second:.2f} {unit} = {first / second:.2f}", flush=True)


def measure_runs(name: str, workload: zoo.Workload, folder: Path) -> None:
    expected = workload.module(*workload.args)
    programs = {}
    for kind in ("static", "dynamic"):
        model = export(workload, folder / "model.pt2", dynamic=kind == "dynamic")
        command_line.compile_seconds(model, folder / f"{kind}.atenc")
        programs[kind] = atenc.load(folder / f"{kind}.atenc")
        torch.testing.assert_close(programs[kind](*workload.args), expected, rtol=1e-3, atol=1e-3)

    def run(kind: str, threads: int) -> None:
        torch.set_num_threads(threads)
        programs[kind](*workload.args)

    times = timing.milliseconds(
        {
            "static": partial(run, "static", 2),
            "dynamic": partial(run, "dynamic", 2),
            "alone": partial(run, "static", 1),
        }
    )
    print_ratio(f"{name}, dynamic / static sizes", times["dynamic"], times["static"], "ms")
    print_ratio(f"{name}, one thread / two", times["alone"], times["static"], "ms")
    measure_loading(name, folder / "static.atenc", times["static"])
    weights = sum(weight.nbytes for weight in workload.module.parameters()) / 2**20
    print(f"{name}: has {weights:.0f} MiB of weights")


def measure_loading(name: str, compiled: Path, run_milliseconds: float) -> None:
    times = timing.milliseconds(
        {"load": partial(atenc.load, compiled), "read": compiled.read_bytes}
    )
    print_ratio(f"{name}, loading / reading the file", times["load"], times["read"], "ms")
    for flags in ([], ["--map"]):
        command = " ".join(["atenc-run", *flags])
        whole = partial(command_line.process_milliseconds, compiled, flags)
        [first] = clock.alternate({"first": whole}).values()
        print_ratio(f"{name}, {command} from start to exit / a run", first, run_milliseconds, "ms")
        print(
            f"{name}, {command}: peaks at {command_line.peak_mib_of_run(compiled, flags):.0f} MiB"
        )


def narrow_llama(layers: int) -> zoo.Workload:
    """So narrow that compiling it takes no time for its weights."""
    config = transformers.LlamaConfig(**zoo.TINY_TEXT | {"num_hidden_layers": layers})
    inputs = zoo.text_inputs(config.vocab_size, 1, 32, config.max_position_embeddings)
    return zoo.adapt(transformers.LlamaForCausalLM(config), inputs, ["logits"], use_cache=False)


def measure_compiles(folder: Path) -> None:
    models = {
        str(layers): export(narrow_llama(layers), folder / f"{layers}.pt2")
        for layers in (MANY_LAYERS, FEW_LAYERS)
    }
    many, few = clock.alternate(
        {
            layers: partial(command_line.compile_seconds, model, folder / "model.atenc")
            for layers, model in models.items()
        }
    ).values()
    print_ratio(f"compiling {MANY_LAYERS} layers / {FEW_LAYERS}", many, few, "s")


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=zoo.ZOO, default=["bert"], metavar="MODEL")
    parser.add_argument("--size", choices=["tiny", "full"], default="full")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        for name in args.only:
            measure_runs(name, zoo.ZOO[name](args.size), Path(folder))
        measure_compiles(Path(folder))


if __name__ == "__main__":
    main()
