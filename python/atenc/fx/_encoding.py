"""How a `.pt2` archive spells literal values in JSON."""

import math
from typing import Any

import torch

# The archive's own numbering, which is not c10's.
FLOAT8 = {
    torch.float8_e4m3fn: 29,
    torch.float8_e5m2: 30,
    torch.float8_e4m3fnuz: 31,
    torch.float8_e5m2fnuz: 32,
}
DTYPES = {
    torch.uint8: 1,
    torch.int8: 2,
    torch.int16: 3,
    torch.int32: 4,
    torch.int64: 5,
    torch.float16: 6,
    torch.float32: 7,
    torch.float64: 8,
    torch.bool: 12,
    torch.bfloat16: 13,
    torch.complex32: 9,
    torch.complex64: 10,
    torch.complex128: 11,
    torch.uint16: 28,
    torch.uint32: 34,
    torch.uint64: 35,
    **FLOAT8,
}
LAYOUTS = {torch.strided: 7}
MEMORY_FORMATS = {
    torch.contiguous_format: 1,
    torch.channels_last: 2,
    torch.channels_last_3d: 3,
    torch.preserve_format: 4,
}


class UnencodableError(Exception):
    """Says what atenc lacks, as a noun phrase such as "dtype torch.qint8"."""


def encode_enum(table: dict[Any, int], value: Any) -> int:
    if value not in table:
        raise UnencodableError(f"{type(value).__name__} {value}")
    return table[value]


def _encode_float(value: float) -> float | str:
    if math.isnan(value):
        return "NaN"
    if math.isinf(value):
        return "Infinity" if value > 0 else "-Infinity"
    return float(value)


def encode_device(device: torch.device) -> dict[str, Any]:
    return {"type": device.type, "index": device.index}


def encode_literal(value: Any) -> dict[str, Any]:
    """A value that is not a list, as the union of an op's arguments."""
    match value:
        case None:
            return {"as_none": True}
        case bool():
            return {"as_bool": value}
        case int() if -(2**63) <= value < 2**63:
            return {"as_int": value}
        case float():
            return {"as_float": _encode_float(value)}
        case complex():
            parts = {"real": _encode_float(value.real), "imag": _encode_float(value.imag)}
            return {"as_complex": parts}
        case str():
            return {"as_string": value}
        case torch.dtype():
            return {"as_scalar_type": encode_enum(DTYPES, value)}
        case torch.layout():
            return {"as_layout": encode_enum(LAYOUTS, value)}
        case torch.memory_format():
            return {"as_memory_format": encode_enum(MEMORY_FORMATS, value)}
        case torch.device():
            return {"as_device": encode_device(value)}
    raise UnencodableError(f"argument {value!r}")
