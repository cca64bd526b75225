"""Writes an exported program as a `.pt2` archive, for the importer."""

import math
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

import torch

# Export traces these on sizes, and the importer reads them, but PyTorch refuses to write them.
ROUNDINGS = frozenset({math.ceil, math.floor, round})

_extending = threading.Lock()


def save_archive(model: torch.export.ExportedProgram, path: Path) -> None:
    # Not at the top, since it takes seconds to import.
    from torch._export.serde import serialize

    known: set[object] = getattr(serialize, "_SYM_OPS", set())
    with _extending:
        added = ROUNDINGS - known
        known |= added
        try:
            torch.export.save(model, path)
        finally:
            known -= added


@contextmanager
def archive_of(model: torch.export.ExportedProgram | str | PathLike[str]) -> Iterator[Path]:
    """The model's file. A mapping of a temporary one outlives its name."""
    if isinstance(model, str | PathLike):
        yield Path(model)
        return
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.pt2")
        save_archive(model, path)
        yield path
