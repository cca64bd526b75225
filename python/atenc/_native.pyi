from os import PathLike
from typing import Any

class UnsupportedError(NotImplementedError): ...

class Executable:
    def run(self, inputs: list[Any], threads: int, cuda_stream: int, /) -> list[Any]:
        """Takes and gives DLPack capsules and numbers. An output that is an input is None."""

    def save(self, path: str | PathLike[str], /) -> None: ...
    @property
    def returned_inputs(self) -> list[int | None]:
        """For each output, the position of the input that it is."""

    @property
    def mutated_inputs(self) -> list[int]: ...
    @property
    def storage_offsets(self) -> list[tuple[int, str, int]]:
        """The position, name and storage offset of each input that must have a certain one."""

    @property
    def may_refuse_layouts(self) -> bool:
        """Whether inputs may be unsupported for their strides, offsets or shared memory."""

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

def load(path: str | PathLike[str], /) -> Executable: ...
def compile_file(path: str | PathLike[str], target: str, /) -> Executable: ...
def compile_graph(json: str, target: str, /) -> Executable:
    """Compiles the text of an archive's `model.json`, which may name no weights."""

def check_graph(json: str, target: str, /) -> None:
    """Raises what `compile_graph` would for an op or a dtype, without generating code."""

def has_op(name: str, /) -> bool:
    """Whether atenc has some form of an op such as `aten.add.Tensor`."""
