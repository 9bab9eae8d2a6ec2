"""Universal Binary JSON as XGBoost writes it, with typed arrays read straight into numpy."""

from __future__ import annotations

import struct
from typing import Any

import numpy as np

from exactshap.models.fitted.ensemble import reading

MAX_NESTING = 32

_FORMATS = dict(zip(b"iUIlLdD", "bBhiqfd", strict=True))
_NUMBERS = {marker: struct.Struct(f">{code}") for marker, code in _FORMATS.items()}
_ARRAYS = {marker: np.dtype(f">{code}") for marker, code in _FORMATS.items()}
_CONSTANTS = dict(zip(b"ZTF", (None, True, False), strict=True))
_STRING, _ARRAY, _ARRAY_END, _OBJECT, _OBJECT_END, _TYPE, _COUNT = b"S[]{}$#"


def parse(data: bytes) -> Any:
    with reading("XGBoost"):
        try:
            return _value(data, 0, 0)[0]
        except struct.error as error:
            raise ValueError("it ends early") from error


def _value(data: bytes, at: int, depth: int) -> tuple[Any, int]:
    """The value that starts at a byte, and where the next one starts."""
    marker = data[at]
    if depth > MAX_NESTING:
        raise ValueError(f"it nests more than {MAX_NESTING} deep")
    if marker == _ARRAY:
        return _array(data, at + 1, depth + 1)
    if marker == _OBJECT:
        members, at = {}, at + 1
        while data[at] != _OBJECT_END:
            key, at = _text(data, at)
            members[key], at = _value(data, at, depth + 1)
        return members, at + 1
    if marker == _STRING:
        return _text(data, at + 1)
    if marker in _CONSTANTS:
        return _CONSTANTS[marker], at + 1
    return _number(data, at)


def _array(data: bytes, at: int, depth: int) -> tuple[Any, int]:
    if data[at] == _TYPE:
        dtype = _ARRAYS[data[at + 1]]
        count, at = _length(data, at + 3)
        return np.frombuffer(data, dtype, count, at), at + count * dtype.itemsize
    items: list[Any] = []
    count, at = _length(data, at + 1) if data[at] == _COUNT else (-1, at)
    while len(items) < count or (count < 0 and data[at] != _ARRAY_END):
        item, at = _value(data, at, depth)
        items.append(item)
    return items, at + (count < 0)


def _text(data: bytes, at: int) -> tuple[str, int]:
    length, at = _length(data, at)
    return data[at : at + length].decode(), at + length


def _length(data: bytes, at: int) -> tuple[int, int]:
    length, at = _number(data, at)
    if not 0 <= length <= len(data) - at:
        raise ValueError("it ends early")
    return length, at


def _number(data: bytes, at: int) -> tuple[Any, int]:
    if data[at] not in _NUMBERS:
        raise ValueError(f"byte {at} starts no value")
    layout = _NUMBERS[data[at]]
    return layout.unpack_from(data, at + 1)[0], at + 1 + layout.size
