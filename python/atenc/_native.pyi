from os import PathLike
from typing import Any, Protocol

from atenc.export._weights import Weights

class UnsupportedError(NotImplementedError): ...

# A placement: None for replicated, the sharded dimension, or the reduction of a partial tensor.
_Placement = int | str | None

class _Ranks(Protocol):
    rank: int
    size: int

    def exchange(self, send: list[memoryview | None], receive: list[memoryview | None]) -> None:
        """As `Communicator::exchange`, with None for no bytes."""

class Executable:
    def run(self, inputs: list[Any], threads: int, cuda_stream: int, /) -> list[Any]:
        """Takes and gives DLPack capsules and numbers. An output that is an input is None."""

    def refuse_run(self, message: str, /) -> None:
        """In place of `run`: fails the run of the other ranks."""

    def save(self, path: str | PathLike[str], /) -> None: ...
    @property
    def returned_inputs(self) -> list[int | None]:
        """For each output, the position of the input that it is."""

    @property
    def input_parts(self) -> list[tuple[str, _Placement, int | None]]:
        """In a sharded program: the name, and the fields of `Part` in runtime/program/Program.h."""

    @property
    def output_parts(self) -> list[tuple[str, _Placement, int | None]]: ...
    @property
    def mutated_inputs(self) -> list[int]: ...
    @property
    def storage_offsets(self) -> list[tuple[int, str, int]]:
        """The position, name and storage offset of each input that must have a certain one."""

    @property
    def takes_variants(self) -> bool:
        """Whether it may refuse the layout of its inputs, and another program could stand in."""

    @property
    def has_state(self) -> bool:
        """Whether runs write to the module's buffers."""

    @property
    def target(self) -> str: ...
    @property
    def warnings(self) -> list[str]: ...
    @property
    def call_signature(self) -> str:
        """JSON that says how arguments and results nest, or nothing if they are flat."""

def load(path: str | PathLike[str], map: bool = False, /) -> Executable: ...
def compile_file(path: str | PathLike[str], target: str, /) -> Executable: ...
def load_sharded(path: str | PathLike[str], ranks: _Ranks, map: bool, /) -> Executable: ...
def compile_exported(json: str, weights: Weights, target: str, /) -> tuple[Executable, list[Any]]:
    """Compiles the text of an archive's `model.json`, and copies what it needs of lent weights.

    If the executable `takes_variants`, the list has a capsule with a copy of each lent storage.
    """

def compile_file_sharded(
    path: str | PathLike[str], target: str, ranks: _Ranks, rules: list[tuple[str, _Placement]], /
) -> Executable: ...
def compile_exported_sharded(
    json: str, weights: Weights, target: str, ranks: _Ranks, rules: list[tuple[str, _Placement]], /
) -> Executable: ...
def refuse_compile(ranks: _Ranks, message: str, is_unsupported: bool, /) -> None:
    """In place of a sharded compile or load: fails that of the other ranks."""

def compile_graph(json: str, target: str, /) -> Executable:
    """Compiles the text of an archive's `model.json`, which may name no weights."""

def check_graph(json: str, target: str, /) -> None:
    """Raises what `compile_graph` would for an op or a dtype, without generating code."""

def has_op(name: str, /) -> bool:
    """Whether atenc has some form of an op such as `aten.add.Tensor`."""

def may_be_mistraced(op: str, /) -> bool:
    """Whether PyTorch's tracing may give the op's results other strides than eager does."""

def corrected_order(
    op: str,
    operands: list[tuple[str, list[int], list[int], str, int]],
    integers: dict[str, list[int]],
    shape: list[int],
    strides: list[int],
    /,
) -> list[int] | None:
    """Eager's order of a result's dimensions, from the outermost, unless `strides` have it.

    An operand is its parameter's name, its shape, strides and dtype, and its place in a list.
    """
