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

class Session:
    def fork(self) -> Session: ...
    def reset(self) -> None: ...
    def state(self) -> dict[str, Any]:
        """DLPack capsules, as `load_state` takes."""

    def load_state(self, state: dict[str, Any], /) -> None: ...

class Entry:
    def run(
        self, session: Session, inputs: list[Any], threads: int, cuda_stream: int, /
    ) -> list[Any]:
        """Takes and gives DLPack capsules and numbers. An output that is an input is None."""

    def refuse_run(self, message: str, /) -> None:
        """In place of `run`: fails the run of the other ranks."""

    @property
    def name(self) -> str: ...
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
    def may_refuse_layouts(self) -> bool:
        """Whether a call may be refused for its inputs' strides, offsets or sharing of memory."""

    @property
    def call_signature(self) -> str:
        """JSON that says how arguments and results nest, or nothing if they are flat."""

class Executable:
    def save(self, path: str | PathLike[str], /) -> None: ...
    def session(self, seed: int, /) -> Session: ...
    @property
    def own_session(self) -> Session: ...
    @property
    def entries(self) -> list[Entry]: ...
    @property
    def takes_variants(self) -> bool:
        """Whether an entry may refuse layouts, and another program could stand in for it."""

    @property
    def has_state(self) -> bool:
        """Whether runs write to the module's buffers."""

    @property
    def target(self) -> str: ...
    @property
    def warnings(self) -> list[str]: ...

# The name of a target, and that of a matmul precision.
_Settings = tuple[str, str]

def load(path: str | PathLike[str], map: bool = False, /) -> Executable: ...
def load_sharded(path: str | PathLike[str], ranks: _Ranks, map: bool, /) -> Executable: ...
def compile_entries(
    entries: dict[str, str | PathLike[str] | tuple[str, Weights]], settings: _Settings, /
) -> tuple[Executable, list[Any]]:
    """Compiles files, and texts of an archive's `model.json`. Copies what it needs of lent weights.

    If the executable `takes_variants`, the list has a capsule with a copy of each lent storage.
    """

def compile_file_sharded(
    path: str | PathLike[str],
    settings: _Settings,
    ranks: _Ranks,
    rules: list[tuple[str, _Placement]],
    /,
) -> Executable: ...
def compile_exported_sharded(
    json: str,
    weights: Weights,
    settings: _Settings,
    ranks: _Ranks,
    rules: list[tuple[str, _Placement]],
    /,
) -> Executable: ...
def refuse_compile(ranks: _Ranks, message: str, is_unsupported: bool, /) -> None:
    """In place of a sharded compile or load: fails that of the other ranks."""

def compile_graph(json: str, settings: _Settings, /) -> Executable:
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
