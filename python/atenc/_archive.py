"""Writes an exported program as a `.pt2` archive, for the importer."""

import math
import threading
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
